#include "opencl_calls/dialect.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <ranges>

#include "opencl_calls/rows.hpp"

namespace gpuassay::opencl_calls {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Target, api, name, driver, version, is_full_profile, is_simulator, builds_kernels,
                                   links, has_out_of_order_queues, has_svm, has_fine_svm, parts, base_alignment,
                                   max_allocation_bytes, max_group_size, images)

namespace {

const Grammar<Model>& grammar();

// The main thread waits for the callback at once, so the model knows just when its calls are made. `trigger` emits
// what makes the event end.
void make_in_callback(Model& model, const Row& row, Slot event, const std::function<void()>& trigger) {
  model.is_in_callback = true;
  const Index block = model.write_block([&] { row.make(model); }, model.variable("status", "cl_int", sizeof(cl_int)));
  model.is_in_callback = false;
  model.call("clSetEventCallback", {event, NAMED(CL_COMPLETE), Notify{block}});
  trigger();
  model.emit(Await{block, "an event's callback"}, grammar()["clSetEventCallback"].rule);
  model.call("clReleaseEvent", {event});
}

// What is picked to give the callback is not a part of the move, so its words do not count.
template <class Type>
Type& pick_aside(Model& model, std::deque<Type>& all) {
  const Words words = model.choose.words;
  Type& picked = model.pick("callback_on", all, {}, [](const Type&) { return true; });
  model.choose.words = words;
  return picked;
}

void make_after_marker(Model& model, const Row& row) {
  need(!model.gate);
  Queue& queue = pick_aside(model, model.queues);
  Event& marker = model.mark(queue);
  marker.references = 0;
  // The move's own commands may come before or after the flush.
  queue.unflushed.reset();
  queue.is_busy = queue.may_be_flushed = true;
  make_in_callback(model, row, marker.handle, [&] { model.call("clFlush", {queue.handle}); });
  queue.is_busy = false;
}

void make_after_user_event(Model& model, const Row& row) {
  const Object event{.handle = model.variable("trigger", "cl_event")};
  model.make(event, "clCreateUserEvent", {pick_aside(model, model.contexts).handle});
  make_in_callback(model, row, event.handle, [&] {
    model.call("clSetUserEventStatus", {event.handle, NAMED(CL_COMPLETE)});
  });
}

void make_somewhere(Model& model, const Row& row) {
  const std::size_t place = model.choose.one_of("place", {"main", "thread", "callback", "user_callback"}, 15);
  if (place == 0) return row.make(model);
  if (place == 2) return make_after_marker(model, row);
  if (place == 3) return make_after_user_event(model, row);
  const Index block = model.write_block([&] { row.make(model); });
  model.emit(Start{block});
  model.emit(Await{block, "a thread's function"});
}

// A large buffer is read only where something is known of it.
void read_back(Lowerer<Model>& lowerer, Index index) {
  const Model& model = lowerer.model();
  const Memory memory = model.memories[index];
  const auto queue = std::ranges::find_if(
      model.queues, [&](const Queue& one) { return one.references > 0 && one.context == memory.context; });
  if (memory.references == 0 || !memory.host_reads() || queue == model.queues.end()) return;
  constexpr std::array rows{"clEnqueueReadBuffer", "clEnqueueReadImage", "svm_read"};
  const std::string queue_name = model.name_of(queue->handle);
  for (auto& choices : known_ranges(model, memory)) {
    if (memory.form == Form::image) choices.clear();
    choices.insert({{"queue", queue_name}, {"memory", model.name_of(memory.handle)}, {"blocking", ""}});
    lowerer.try_at_end(rows.at(static_cast<std::size_t>(memory.form)), choices);
  }
}

void release_all(Lowerer<Model>& lowerer) {
  Model& model = lowerer.model();
  for (Object* object : model.objects() | std::views::reverse) {
    if (object->kind != Kind::memory || model.memories[object->index].form != Form::svm || object->references == 0)
      continue;
    model.emit(Call{.function = "clSVMFree",
                    .arguments = {model.contexts[object->context].handle, object->handle},
                    .is_void = true});
    object->references = 0;
  }
  lowerer.begin_at_end("release");
  for (Object* object : model.objects() | std::views::reverse) {
    while (object->references > 0) {
      model.give_up(*object);
      model.release(*object);
    }
  }
  for (const Errand& destructor : model.destructors) {
    model.emit(destructor.await, destructor.rule);
  }
}

void end(Lowerer<Model>& lowerer, bool reads_back) {
  Model& model = lowerer.model();
  if (model.gate) lowerer.end_with("clSetUserEventStatus");
  while (!model.maps.empty()) {
    lowerer.end_with("unmap");
  }
  for (Index index = 0; reads_back && index < model.memories.size(); ++index) {
    read_back(lowerer, index);
  }
  lowerer.begin_at_end("clWaitForEvents");
  model.wait_for_all();
  release_all(lowerer);
}

const Grammar<Model>& grammar() {
  static const Grammar<Model> whole = [] {
    Rows rows;
    for (const auto part : {object_rows, event_rows, memory_rows, buffer_rows, image_rows, map_rows, program_rows,
                            kernel_rows, query_rows}) {
      std::ranges::move(part(), std::back_inserter(rows));
    }
    return Grammar<Model>{rows, "clCreateCommandQueue", make_somewhere, end};
  }();
  return whole;
}

class OpenClDialect final : public Dialect {
 public:
  explicit OpenClDialect(Target target) : target_(std::move(target)) {}

  Lowered generate(Word number, const Setting& setting) const override {
    return Lowerer(grammar(), target_, setting).generate(number);
  }
  Lowered lower(const Sequence& sequence, const Setting& setting) const override {
    return Lowerer(grammar(), target_, setting).lower(sequence);
  }
  const Api& api() const override { return opencl_calls::api(); }
  Frame frame() const override { return {embedded("frame.c.in"), target_.name}; }
  Words usual_words() const override {
    return {"clCreateContext", "clCreateCommandQueue", "clCreateBuffer", "sized", "part"};
  }
  nlohmann::json describe() const override { return target_; }

 private:
  Target target_;
};

}  // namespace

std::unique_ptr<Dialect> make_dialect(Target target) {
  return std::make_unique<OpenClDialect>(std::move(target));
}

std::unique_ptr<Dialect> read_dialect(const nlohmann::json& described) {
  return make_dialect(described.get<Target>());
}

}  // namespace gpuassay::opencl_calls
