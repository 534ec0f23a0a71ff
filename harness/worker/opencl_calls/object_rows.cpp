// Devices, contexts, queues and samplers, and the references of all objects.

#include <algorithm>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {
namespace {

template <class Type>
std::size_t count_held(const std::deque<Type>& all) {
  return std::ranges::count_if(all, [](const Type& one) { return one.references > 0; });
}

void create_sub_device(Model& model) {
  need(model.target->parts > 1 && model.devices.size() < 3 && !model.is_in_callback);
  const Word units = model.choose.number("units", 1, model.target->parts - 1);
  Device& device = model.add(model.devices, Kind::device, 0);
  device.compute_units = units;
  const Slot count = model.variable("count", "cl_uint", sizeof(cl_uint));
  const Record properties =
      handles("cl_device_partition_property", {NAMED(CL_DEVICE_PARTITION_BY_COUNTS), units, 0, 0});
  model.call("clCreateSubDevices", {root_device, properties, 1, Out{device.handle}, Out{count}});
  model.expect("the count of sub-devices", count, Relation::equal, 1);
}

void create_context(Model& model) {
  need(count_held(model.contexts) < 2 && model.contexts.size() < 3 && !model.is_in_callback);
  const bool is_part = model.choose.flag("on_sub_device", 8, model.target->parts > 1);
  const Device& device = is_part ? model.pick("device", model.devices, "clCreateSubDevices",
                                              [](const Device& one) { return one.index > 0; })
                                 : model.devices.front();
  Value own_platform(platform);
  own_platform.spelling = "(cl_context_properties)platform";
  const Argument properties =
      model.choose.flag("with_platform", 40)
          ? Argument(handles("cl_context_properties", {NAMED(CL_CONTEXT_PLATFORM), own_platform, 0}))
          : null;
  Context& context = model.add(model.contexts, Kind::context, model.contexts.size());
  context.device = device.index;
  model.make(context, "clCreateContext", {properties, 1, handles("cl_device_id", {device.handle}), null, null});
}

void create_queue(Model& model) {
  need(count_held(model.queues) < 4 && !model.is_in_callback);
  const Context& context = model.pick_context();
  const Device& device = model.devices[context.device];
  need(device.references > 0);
  Value properties;
  if (model.choose.flag("out_of_order", 50, model.target->has_out_of_order_queues))
    properties = NAMED(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  if (model.choose.flag("profiling", 50)) properties = properties | NAMED(CL_QUEUE_PROFILING_ENABLE);
  const bool has_list = model.choose.flag("with_properties", 40, model.target->version >= "2.0");
  Queue& queue = model.add(model.queues, Kind::queue, context.index);
  queue.properties = properties;
  if (!has_list) return model.make(queue, "clCreateCommandQueue", {context.handle, device.handle, properties});
  const Record list = array_of("cl_queue_properties", sizeof(cl_ulong), {NAMED(CL_QUEUE_PROPERTIES), properties, 0});
  model.make(queue, "clCreateCommandQueueWithProperties", {context.handle, device.handle, list});
}

void create_sampler(Model& model) {
  need(!model.target->images.empty());
  const Context& context = model.pick_context();
  const bool is_normalized = model.choose.flag("normalized", 40);
  const std::array modes{NAMED(CL_ADDRESS_CLAMP_TO_EDGE), NAMED(CL_ADDRESS_NONE), NAMED(CL_ADDRESS_CLAMP),
                         NAMED(CL_ADDRESS_REPEAT), NAMED(CL_ADDRESS_MIRRORED_REPEAT)};
  const std::size_t mode = model.choose.one_of(
      "addressing", {"edge", "unaddressed", "border", is_normalized ? "repeat" : "", is_normalized ? "mirror" : ""},
      80);
  const bool is_linear = model.choose.flag("linear", 40);
  const bool has_list = model.choose.flag("with_properties", 40, model.target->version >= "2.0");
  Sampler& sampler = model.add(model.samplers, Kind::sampler, context.index);
  sampler.normalized = truth(is_normalized);
  sampler.addressing = modes.at(mode);
  sampler.filter = is_linear ? NAMED(CL_FILTER_LINEAR) : NAMED(CL_FILTER_NEAREST);
  if (!has_list)
    return model.make(sampler, "clCreateSampler",
                      {context.handle, sampler.normalized, sampler.addressing, sampler.filter});
  const Record list =
      array_of("cl_sampler_properties", sizeof(cl_ulong),
               {NAMED(CL_SAMPLER_NORMALIZED_COORDS), sampler.normalized, NAMED(CL_SAMPLER_ADDRESSING_MODE),
                sampler.addressing, NAMED(CL_SAMPLER_FILTER_MODE), sampler.filter, 0});
  model.make(sampler, "clCreateSamplerWithProperties", {context.handle, list});
}

Object& pick_counted(Model& model, const std::function<bool(const Object&)>& fits) {
  std::vector<Object*> found = model.objects();
  // Events would otherwise be most of them.
  const bool is_event = model.choose.flag("of_event", 30);
  std::erase_if(found, [&](const Object* one) {
    const bool is_svm = one->kind == Kind::memory && model.memories[one->index].form == Form::svm;
    return one->references == 0 || is_svm || (one->kind == Kind::event) != is_event || !fits(*one);
  });
  return model.pick("object", found);
}

void retain(Model& model) {
  Object& object = pick_counted(model, [](const Object&) { return true; });
  model.retain(object);
  ++object.references;
}

void release(Model& model) {
  Object& object = pick_counted(model, [&](const Object& one) { return model.may_release(one); });
  model.give_up(object);
  model.release(object);
}

// The thread has a reference of its own, which it releases.
void release_beside(Model& model) {
  need(!model.is_in_callback);
  Object& object = pick_counted(model, [&](const Object& one) { return model.may_release(one); });
  model.choose.flag("handed_over", 50) ? model.give_up(object) : model.retain(object);
  const Index block = model.write_block([&] {
    if (model.choose.flag("asks", 70)) ask(model, object, true);
    model.release(object);
  });
  model.choose.words.insert("thread");
  model.emit(Start{block});
  model.errands.push_back({{block, "a thread's function"}, {}, {}, object.kind != Kind::event});
}

void watch_deletion(Model& model) {
  Object& object = pick_counted(model, [&](const Object& one) {
    return one.kind == Kind::memory || (one.kind == Kind::context && model.target->version >= "3.0");
  });
  if (object.kind == Kind::context) model.choose.words.insert("clSetContextDestructorCallback");
  model.watch_deletion(object);
}

}  // namespace

Rows object_rows() {
  constexpr std::string_view counts =
      "An object lives until it has been released once more than it was retained, and for as long as commands and "
      "other "
      "objects use it (OpenCL API, Reference Count).";
  return {
      {"clCreateSubDevices", 1, create_sub_device,
       "A partition by counts makes a sub-device for each count (clCreateSubDevices).", 20},
      {"clCreateContext", 1, create_context, "A device can be in several contexts (clCreateContext).", 25},
      {"clCreateCommandQueue", 5, create_queue,
       "A queue may have any properties that its device reports (clCreateCommandQueue).", 80},
      {"clCreateSampler", 3, create_sampler, "A device with images has every kind of sampler (clCreateSampler).", 40},
      {"retain", 3, retain, counts},
      {"release", 8, release, counts, 80},
      {"release_beside", 3, release_beside,
       "All calls but those that set a kernel's arguments are thread-safe (OpenCL API, Multiple Host Threads).", 50},
      {"destructor_callback", 3, watch_deletion,
       "Any memory object or context can have destructor callbacks (clSetMemObjectDestructorCallback)."}};
}

}  // namespace gpuassay::opencl_calls
