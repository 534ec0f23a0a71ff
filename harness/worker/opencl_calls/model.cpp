#include "opencl_calls/model.hpp"

#include <algorithm>

namespace gpuassay::opencl_calls {
namespace {

struct Names {
  const char* variable;
  const char* type;
  const char* in_calls;
};

const Names& names_of(Kind kind) {
  static constexpr std::array<Names, 8> names{{{"device", "cl_device_id", "Device"},
                                               {"context", "cl_context", "Context"},
                                               {"queue", "cl_command_queue", "CommandQueue"},
                                               {"buffer", "cl_mem", "MemObject"},
                                               {"sampler", "cl_sampler", "Sampler"},
                                               {"program", "cl_program", "Program"},
                                               {"kernel", "cl_kernel", "Kernel"},
                                               {"event", "cl_event", "Event"}}};
  return names.at(static_cast<std::size_t>(kind));
}

}  // namespace

Model::Model(Script& script, const Target& described, Word largest)
    : sequences::Model(script), target(&described), largest_bytes(largest) {
  script.variables = {{"device", "cl_device_id"}, {"platform", "cl_platform_id"}};
  devices.push_back({{.handle = root_device}});
}

Object& Model::object(Kind kind, Index index) {
  switch (kind) {
    case Kind::device:
      return devices[index];
    case Kind::context:
      return contexts[index];
    case Kind::queue:
      return queues[index];
    case Kind::memory:
      return memories[index];
    case Kind::sampler:
      return samplers[index];
    case Kind::program:
      return programs[index];
    case Kind::kernel:
      return kernels[index];
    default:
      return events[index];
  }
}

std::vector<Object*> Model::objects() {
  std::vector<Object*> all;
  all.reserve(order_.size());
  for (const auto& [kind, index] : order_) {
    all.push_back(&object(kind, index));
  }
  return all;
}

Object Model::name_object(Kind kind, Index index, Index context, const std::string& name) {
  order_.emplace_back(kind, index);
  const Slot handle =
      variable(name.empty() ? names_of(kind).variable : name, name == "svm" ? "char*" : names_of(kind).type);
  Words words = choose.words;
  for (const char* place : {"thread", "callback", "user_callback"}) {
    words.erase(place);
  }
  return {kind, index, handle, context, 1, std::make_shared<const Words>(std::move(words))};
}

void Model::make(const Object& object, const std::string& function, Arguments arguments) {
  arguments.emplace_back(StatusOut());
  emit(Call{function, std::move(arguments), object.handle, NAMED(CL_SUCCESS)});
}

void Model::call(const std::string& function, Arguments arguments, const Value& status) {
  emit(Call{function, std::move(arguments), {}, status});
}

Context& Model::pick_context() {
  return pick("context", contexts, "clCreateContext", [](const Context&) { return true; });
}

Queue& Model::pick_queue() {
  return pick("queue", queues, "clCreateCommandQueue", [](const Queue&) { return true; });
}

// While a part of an object is mapped, commands may at most read it, and only if no map writes (OpenCL API, Accessing
// Mapped Regions of a Memory Object).
bool Model::is_free(const Memory& memory, bool writes) const {
  return std::ranges::none_of(maps, [&](const Map& map) {
    return memories[map.memory].store == memory.store && (writes || map.flags != CL_MAP_READ);
  });
}

Memory& Model::pick_memory(const std::string& label, const Queue& queue, Form form, bool writes,
                           const std::function<bool(const Memory&)>& fits) {
  constexpr std::array makers{"clCreateBuffer", "clCreateImage", "clSVMAlloc"};
  return pick(label, memories, makers.at(static_cast<std::size_t>(form)), [&](const Memory& one) {
    return one.context == queue.context && one.form == form && is_free(one, writes) && (!fits || fits(one));
  });
}

bool Model::may_release(const Object& object) const {
  if (object.references == 0 || (gate && object.kind != Kind::event)) return false;
  if (object.kind == Kind::memory && memories[object.index].form == Form::svm) return false;
  if (object.references > 1) return true;
  const auto is_in_context = [&](const Memory& memory) { return memory.context == object.context; };
  switch (object.kind) {
    case Kind::context:
      // clSVMFree takes it.
      return std::ranges::none_of(memories, [&](const Memory& one) {
        return one.form == Form::svm && one.references > 0 && is_in_context(one);
      });
    case Kind::queue:
      return !queues[object.index].is_busy &&
             std::ranges::none_of(maps, [&](const Map& map) { return is_in_context(memories[map.memory]); });
    case Kind::memory:
      return std::ranges::count(maps, object.index, &Map::memory) == 0;
    case Kind::event:
      return !events[object.index].is_pinned || is_done(events[object.index].command);
    default:
      return true;
  }
}

void Model::give_up(Object& object) {
  if (object.references == 1 && object.kind == Kind::queue) {
    Queue& queue = queues[object.index];
    if ((queue.all & ~done()).any()) mark(queue).is_pinned = true;
    // An errand may release it much later.
    if (queue.unflushed.any()) flush(queue);
  }
  if (--object.references == 0 && object.is_released) emit(Assign{*object.is_released, 1});
}

void Model::retain(const Object& object) {
  call(std::string("clRetain") + names_of(object.kind).in_calls, {object.handle});
}

void Model::release(const Object& object) {
  const std::string function = std::string("clRelease") + names_of(object.kind).in_calls;
  choose.words.insert(function);
  if (object.kind == Kind::queue) queues[object.index].may_be_flushed = true;
  call(function, {object.handle});
}

void Model::watch_deletion(Object& object) {
  constexpr std::string_view rule =
      "An object is deleted once it has been released and nothing uses it, and its destructor callback is called then "
      "(clReleaseMemObject, clSetMemObjectDestructorCallback, clSetContextDestructorCallback).";
  const Slot flag = object.is_released ? *object.is_released : variable("released", "int", sizeof(int));
  object.is_released = flag;
  emit(Assign{flag, 0});
  const Index block = write_block([&] {
    emit(Expect{"in a destructor callback, whether its object was released", flag, Relation::equal, 1}, rule);
  });
  const bool is_context = object.kind == Kind::context;
  call(is_context ? "clSetContextDestructorCallback" : "clSetMemObjectDestructorCallback",
       {object.handle, Notify{block}});
  destructors.push_back(
      {{block, is_context ? "a context's destructor callback" : "a destructor callback", true}, rule});
}

}  // namespace gpuassay::opencl_calls
