#include "cuda_calls/model.hpp"

#include <algorithm>

namespace gpuassay::cuda_calls {

Model::Model(Script& script, const Target& described, Word largest)
    : sequences::Model(script), target(&described), largest_bytes(largest) {
  script.variables = {{"device", "CUdevice", sizeof(CUdevice)},
                      {"context", "CUcontext"},
                      {"legacy", "CUstream"},
                      {"per_thread", "CUstream"}};
  streams.push_back({{legacy_stream, Slot{2}, {"legacy"}}});
  streams.push_back({{thread_stream, Slot{3}, {"per_thread"}}});
}

Index Model::add_store() {
  stores.emplace_back();
  return stores.size() - 1;
}

void Model::call(const std::string& function, Arguments arguments, const Value& status) {
  emit(Call{function, std::move(arguments), {}, status});
}

void Model::destroy(Object& object, const std::string& function) {
  object.references = 0;
  call(function, {object.handle});
}

Slot Model::answer(const std::string& type, std::size_t bytes) {
  const Slot slot = variable("answer", type, bytes);
  emit(Assign{slot, Value(-1).as(type == "CUcontext" ? "CUcontext" : "")});
  return slot;
}

// Another thread has a stream of its own under the same handle.
bool Model::runs_commands(const Stream& stream) const {
  if (stream.references == 0 || (is_in_thread && stream.index == thread_stream)) return false;
  return !capture || (!stream.is_blocking && !is_captured(stream));
}

Stream& Model::pick_stream(bool or_captured) {
  is_for_capture = or_captured && capture && !choose.flag("beside_capture", 10);
  if (!is_for_capture) return pick("stream", streams, {}, [&](const Stream& one) { return runs_commands(one); });
  choose.words.insert("captured");
  const Index origin = capture.value_or(Capture()).origin;
  if (!choose.flag("forked", 35)) return streams[origin];
  return pick("stream", streams, {}, [&](const Stream& one) { return one.is_created() && one.index != origin; });
}

Stream* Model::pick_stream_or_none() {
  return choose.flag("synchronous", 20, !capture) ? nullptr : &pick_stream(true);
}

Memory& Model::pick_linear(const std::string& label, const std::function<bool(const Memory&)>& fits) {
  return pick(label, memories, "cuMemAlloc",
              [&](const Memory& one) { return one.is_linear() && (!fits || fits(one)); });
}

// The legacy stream waits for all streams that block, and they for it (CUDA's driver API, Stream synchronization
// behavior).
Commands Model::implied(const Stream& stream) const {
  Commands after = stream.fence;
  if (stream.is_blocking) after |= streams[legacy_stream].fence;
  for (const Stream& other : streams) {
    if (stream.index == legacy_stream && other.is_blocking && other.references > 0) after |= other.fence;
  }
  return after;
}

const Event* Model::event_for(Index command) const {
  const auto found = std::ranges::find_if(
      events, [&](const Event& one) { return one.references > 0 && one.command && up_to(*one.command)[command]; });
  return found == events.end() ? nullptr : &*found;
}

Stream* Model::stream_for(Index command) {
  const auto found =
      std::ranges::find_if(streams, [&](const Stream& one) { return runs_commands(one) && one.fence[command]; });
  return found == streams.end() ? nullptr : &*found;
}

Index Model::enqueue(Stream& stream, const std::vector<Use>& uses, const Commands& also_after) {
  const Commands rivals = conflicts(uses);
  for (Index rival = count_commands(); rival-- > 0;) {
    if (!rivals[rival] || is_done(rival) || also_after[rival] || implied(stream)[rival]) continue;
    Stream* const other = stream_for(rival);
    if (event_for(rival) == nullptr && other != nullptr) {
      Event& event = add(events, "event", "CUevent");
      call("cuEventCreate", {Out{event.handle}, NAMED(CU_EVENT_DEFAULT)});
      record(event, *other);
    }
    const Event* const event = event_for(rival);
    event != nullptr ? wait(stream, *event) : synchronize();
  }
  if ((rivals & ~done() & ~stream.fence & ~also_after).any()) choose.words.insert("ordered_by_legacy");
  need(count_commands() < most_commands);
  const Index command = add_command(implied(stream) | also_after, uses);
  stream.fence = up_to(command);
  return command;
}

void Model::record(Event& event, Stream& stream) {
  event.command = enqueue(stream, {});
  call("cuEventRecord", {event.handle, stream.handle});
}

// An event that has not been recorded stands for no work (cuEventRecord).
void Model::wait(Stream& stream, const Event& event) {
  if (event.command) enqueue(stream, {}, up_to(*event.command));
  call("cuStreamWaitEvent", {stream.handle, event.handle, 0});
}

void Model::wait_for(const Commands& commands) {
  for (Index command = count_commands(); command-- > 0;) {
    if (!commands[command] || is_done(command)) continue;
    need(!capture);
    if (const Event* event = event_for(command)) {
      call("cuEventSynchronize", {event->handle});
      learn(up_to(event->command.value_or(command)));
    } else if (const Stream* stream = stream_for(command)) {
      call("cuStreamSynchronize", {stream->handle});
      learn(stream->fence);
    } else {
      synchronize();
    }
  }
}

Commands Model::all_commands() const {
  return ~Commands() >> (most_commands - count_commands());
}

void Model::synchronize() {
  need(!capture);
  call("cuCtxSynchronize", {});
  learn(all_commands());
}

}  // namespace gpuassay::cuda_calls
