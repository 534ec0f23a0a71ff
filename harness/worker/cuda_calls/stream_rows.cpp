// Streams and events.

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {
namespace {

void create_stream(Model& model) {
  Stream made;
  made.is_blocking = !model.choose.flag("non_blocking", 65);
  const bool has_priority = model.choose.flag("priority", 30);
  const auto wished = static_cast<int>(has_priority ? model.choose.number("urgency", 0, 9) : 0);
  made.priority = std::max(-wished, model.target->highest_priority);
  const Stream& stream = model.add(model.streams, "stream", "CUstream", made);
  const Value flags = stream.is_blocking ? NAMED(CU_STREAM_DEFAULT) : NAMED(CU_STREAM_NON_BLOCKING);
  if (!has_priority) return model.call("cuStreamCreate", {Out{stream.handle}, flags});
  model.call("cuStreamCreateWithPriority", {Out{stream.handle}, flags, Value(-wished)});
}

void destroy_stream(Model& model) {
  Stream& stream = model.pick("stream", model.streams, {}, [](const Stream& one) { return one.is_created(); });
  model.destroy(stream, "cuStreamDestroy");
}

void ask_stream(Model& model) {
  const Stream& stream = model.pick("stream", model.streams, "cuStreamCreate", std::mem_fn(&Stream::is_created));
  const auto ask = [&](const std::string& function, const std::string& type, const Value& expected) {
    const Slot answer = model.answer(type, type == "CUcontext" ? sizeof(CUcontext) : sizeof(int));
    model.call(function, {stream.handle, Out{answer}});
    model.expect("the answer of " + function, answer, Relation::equal, expected);
  };
  ask("cuStreamIsCapturing", "CUstreamCaptureStatus",
      model.is_captured(stream) ? NAMED(CU_STREAM_CAPTURE_STATUS_ACTIVE) : NAMED(CU_STREAM_CAPTURE_STATUS_NONE));
  if (model.capture) return;
  ask("cuStreamGetFlags", "unsigned", stream.is_blocking ? NAMED(CU_STREAM_DEFAULT) : NAMED(CU_STREAM_NON_BLOCKING));
  ask("cuStreamGetPriority", "int", stream.priority);
  ask("cuStreamGetCtx", "CUcontext", context);
}

Event& add_event(Model& model, bool is_timed, const Value& more_flags = {}) {
  Event made;
  made.is_timed = is_timed;
  Event& event = model.add(model.events, "event", "CUevent", made);
  const Value flags = is_timed ? NAMED(CU_EVENT_DEFAULT) : NAMED(CU_EVENT_DISABLE_TIMING);
  model.call("cuEventCreate", {Out{event.handle}, more_flags | flags});
  return event;
}

void create_event(Model& model) {
  const bool is_timed = !model.choose.flag("untimed", 30);
  add_event(model, is_timed, model.choose.flag("blocking_sync", 25) ? NAMED(CU_EVENT_BLOCKING_SYNC) : Value());
}

Event& pick_event(Model& model, const std::string& label = "event") {
  return model.pick(label, model.events, "cuEventCreate", any<Event>);
}

void record(Model& model) {
  Event& event = pick_event(model);
  if (event.command) model.choose.words.insert("again");
  model.record(event, model.pick_stream());
}

void wait_for_event(Model& model) {
  const Event& event = pick_event(model);
  model.wait(model.pick_stream(), event);
}

void destroy_event(Model& model) {
  Event& event = model.pick("event", model.events, {}, any<Event>);
  model.destroy(event, "cuEventDestroy");
}

void synchronize_event(Model& model) {
  const Event& event = pick_event(model);
  model.call("cuEventSynchronize", {event.handle});
  if (event.command) model.learn(model.up_to(*event.command));
}

void synchronize_stream(Model& model) {
  const Stream& stream = model.pick_stream();
  model.call("cuStreamSynchronize", {stream.handle});
  model.learn(stream.fence);
}

// Of work that may or may not have ended, either answer is right.
void query(Model& model, const std::string& function, const Object& object, bool has_ended) {
  if (has_ended) return model.call(function, {object.handle});
  model.choose.words.insert("pending");
  model.emit(Call{function, {object.handle}, model.variable("status", "CUresult", sizeof(CUresult))});
}

bool has_ended(const Model& model, const Event& event) {
  return !event.command || model.is_done(*event.command);
}

void query_event(Model& model) {
  const Event& event = pick_event(model);
  query(model, "cuEventQuery", event, has_ended(model, event));
}

// One that blocks may answer for others too.
void query_stream(Model& model) {
  const Stream& stream = model.pick_stream();
  query(model, "cuStreamQuery", stream,
        ((stream.is_blocking ? model.all_commands() : stream.fence) & ~model.done()).none());
}

void time_events(Model& model) {
  const Event& last = pick_event(model);
  const Event& first = pick_event(model, "first");
  if (last.command) model.wait_for(model.up_to(*last.command));
  if (first.command) model.wait_for(model.up_to(*first.command));
  const Slot time = model.answer("float", sizeof(float));
  const Arguments arguments{Out{time}, first.handle, last.handle};
  if (!first.command || !last.command || !first.is_timed || !last.is_timed)
    return model.call("cuEventElapsedTime", arguments, NAMED(CUDA_ERROR_INVALID_HANDLE));
  model.call("cuEventElapsedTime", arguments);
  // A float and its bits have the same sign.
  if (model.up_to(*last.command)[*first.command])
    model.expect("the time from an event to a later one", time, Relation::at_least, 0);
}

// Nothing between the wait and the host's write may block, so one move makes both.
void wait_for_value(Model& model) {
  Stream& stream = model.pick_stream();
  Stream& follower = model.pick("follower", model.streams, {},
                                [&](const Stream& one) { return one.is_created() || one.index == stream.index; });
  const Memory& memory =
      model.pick("memory", model.memories, "cuMemHostAlloc", [](const Memory& one) { return one.is_on_host(); });
  const Value offset = choose_offset(model, "offset", memory, sizeof(cuuint32_t), sizeof(cuuint32_t));
  const std::vector<Use> uses{{memory.store, true}};
  model.wait_for(model.conflicts(uses));
  Piece awaited = model.fresh(sizeof(cuuint32_t), "the host");
  Piece other = awaited;
  ++other.added;
  model.emit(Paint{memory.address() + offset, other});
  Event& first = add_event(model, true);
  Event& second = add_event(model, true);
  model.enqueue(stream, uses);
  model.call("cuStreamWaitValue32",
             {stream.handle, Value(memory.handle) + offset, number_of(awaited), NAMED(CU_STREAM_WAIT_VALUE_EQ)});
  model.record(first, stream);
  model.wait(follower, first);
  model.record(second, follower);
  model.emit(Pause{1});
  const Value not_ready = NAMED(CUDA_ERROR_NOT_READY);
  model.call("cuEventQuery", {second.handle}, not_ready);
  model.call("cuStreamQuery", {stream.handle}, not_ready);
  model.call("cuEventElapsedTime", {Out{model.answer("float", sizeof(float))}, first.handle, second.handle}, not_ready);
  model.emit(Paint{memory.address() + offset, awaited});
  model.stores[memory.store].contents.write(offset.number, awaited);
}

}  // namespace

Rows stream_rows() {
  constexpr std::string_view order =
      "Work runs after the earlier work of its stream, and after all that was before the latest record of an event "
      "that the stream waited for (cuEventRecord, cuStreamWaitEvent).";
  constexpr std::string_view ending =
      "A stream or event is ready once all of its work has ended, and not before (cuStreamQuery, cuEventQuery, "
      "cuStreamSynchronize, cuEventSynchronize, cuCtxSynchronize).";
  constexpr std::string_view destroying =
      "A stream or event may be destroyed while it has work, which still runs (cuStreamDestroy, cuEventDestroy).";
  constexpr std::string_view making =
      "A stream gives the flags, the context and the priority, clamped to the device's range, that it was made with, "
      "and whether it is captured (cuStreamCreateWithPriority, cuStreamIsCapturing).";
  return {
      {"cuStreamCreate", 4, create_stream, making, 100},
      {"cuStreamGetFlags", 1, ask_stream, making},
      {"cuStreamDestroy", 1, destroy_stream, destroying},
      {"cuEventCreate", 2, create_event, order},
      {"cuEventRecord", 4, record, order},
      {"cuStreamWaitEvent", 3, wait_for_event, order},
      {"cuEventDestroy", 2, destroy_event, destroying},
      {"cuEventSynchronize", 2, synchronize_event, ending},
      {"cuStreamSynchronize", 2, synchronize_stream, ending},
      {"cuCtxSynchronize", 1, [](Model& model) { model.synchronize(); }, ending, 40},
      {"cuEventQuery", 2, query_event, ending},
      {"cuStreamQuery", 2, query_stream, ending},
      {"cuEventElapsedTime", 1, time_events,
       "Two events that have ended give the time between them, unless one is untimed or unrecorded "
       "(cuEventElapsedTime)."},
      {"cuStreamWaitValue32", 1, wait_for_value,
       "A stream, and all that waits for it, is not ready until the word that it waits for has that value "
       "(cuStreamWaitValue32, cuEventQuery, cuStreamQuery).",
       50},
  };
}

}  // namespace gpuassay::cuda_calls
