// Streams, events and captures.

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "lazy_cuda.hpp"

namespace lazy {
namespace {

struct Command {
  std::vector<std::shared_ptr<Command>> after;
  Work work;
  bool has_run = false;
};
using Last = std::shared_ptr<Command>;

/// The nodes of a capture that the next one runs after.
struct Frontier {
  CUgraph graph = nullptr;
  std::set<std::size_t> nodes = {};
};

constexpr int highest_priority = -5;

}  // namespace
}  // namespace lazy

struct CUstream_st {
  unsigned flags = CU_STREAM_DEFAULT;
  int priority = 0;
  lazy::Last last = {};
  lazy::Frontier captured = {};
};

struct CUevent_st {
  unsigned flags = 0;
  lazy::Last record = {};
  lazy::Frontier captured = {};
};

namespace lazy {
namespace {

CUstream_st legacy;
std::set<CUstream> created;
std::vector<Last> pending;
std::map<CUgraphExec, Last> launches;

CUstream_st& stream_of(CUstream handle) {
  thread_local const auto own = *created.insert(new CUstream_st).first;
  return handle == nullptr ? legacy : handle == CU_STREAM_PER_THREAD ? *own : *handle;
}

void run(const Last& command) {
  if (!command || std::exchange(command->has_run, true)) return;
  std::ranges::for_each(std::exchange(command->after, {}), run);
  if (command->work) command->work();
}

Last enqueue(CUstream_st& stream, Work work, const Last& also_after = {}) {
  const auto command = std::make_shared<Command>(Command{{stream.last, also_after}, std::move(work)});
  if (stream.flags == CU_STREAM_DEFAULT && !has("blocking_stream_ignores_legacy"))
    command->after.push_back(legacy.last);
  for (CUstream other : created) {
    if (&stream == &legacy && other->flags == CU_STREAM_DEFAULT && !has("legacy_ignores_blocking_stream"))
      command->after.push_back(other->last);
  }
  pending.push_back(command);
  return stream.last = command;
}

CUresult readiness(const Last& command) {
  return !command || command->has_run ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY;
}

CUresult finish(const Last& command) {
  run(command);
  return CUDA_SUCCESS;
}

}  // namespace

bool is_captured(CUstream stream) {
  return stream_of(stream).captured.graph != nullptr;
}

CUresult submit(CUstream stream, Work work) {
  auto& [graph, nodes] = stream_of(stream).captured;
  if (graph == nullptr || has("capture_also_runs")) enqueue(stream_of(stream), work);
  if (graph == nullptr) return CUDA_SUCCESS;
  graph->nodes.push_back({std::move(work), nodes});
  nodes = {graph->nodes.size() - 1};
  return CUDA_SUCCESS;
}

CUresult run_now(const Work& work) {
  return finish(enqueue(legacy, work));
}

}  // namespace lazy

using namespace lazy;

CUresult cuCtxSynchronize() {
  std::ranges::for_each(pending | std::views::reverse, run);
  pending.clear();
  return CUDA_SUCCESS;
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int priority) {
  if (!has("priority_is_not_clamped")) priority = std::clamp(priority, highest_priority, 0);
  return give(stream, *created.insert(new CUstream_st{flags, priority}).first);
}

CUresult cuStreamDestroy(CUstream stream) {
  if (stream->last && has("destroyed_stream_drops_work")) stream->last->work = {};
  created.erase(stream);
  delete stream;
  return CUDA_SUCCESS;
}

CUresult cuEventRecord(CUevent event, CUstream stream) {
  event->captured = stream_of(stream).captured;
  if (!is_captured(stream) && !(event->record && has("event_keeps_first_record")))
    event->record = enqueue(stream_of(stream), {});
  return CUDA_SUCCESS;
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  Frontier& own = stream_of(stream).captured;
  if (event->captured.graph == nullptr) {
    enqueue(stream_of(stream), {}, has("stream_ignores_event") ? nullptr : event->record);
    return CUDA_SUCCESS;
  }
  own.graph = event->captured.graph;
  if (!has("capture_ignores_event")) own.nodes.insert(event->captured.nodes.begin(), event->captured.nodes.end());
  return CUDA_SUCCESS;
}

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  if (!start->record || !end->record || ((start->flags | end->flags) & CU_EVENT_DISABLE_TIMING) != 0)
    return CUDA_ERROR_INVALID_HANDLE;
  return start->record->has_run && end->record->has_run ? give(milliseconds, 0) : CUDA_ERROR_NOT_READY;
}

CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  if (!has("host_function_runs_at_once")) return submit(stream, [=] { function(data); });
  function(data);
  return CUDA_SUCCESS;
}

// It would wait for ever if the value were not there by the time that the host waits.
CUresult cuStreamWaitValue32(CUstream stream, CUdeviceptr address, cuuint32_t value, unsigned /*flags*/) {
  return submit(stream, [=] {
    if (*reinterpret_cast<cuuint32_t*>(checked(address, sizeof value)) != value) std::abort();
  });
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) {
  *graph = stream->captured.graph;
  for (CUstream one : created) {
    one->captured = {};
  }
  return CUDA_SUCCESS;
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  Last& last = launches[executable];
  last = enqueue(stream_of(stream), running(executable), has("launches_of_graph_overlap") ? nullptr : last);
  return CUDA_SUCCESS;
}

// One line for each of the simple entry points reads best as a table.
// clang-format off
CUresult cuCtxGetCurrent(CUcontext* context) { return give(context, nullptr); }
CUresult cuCtxGetStreamPriorityRange(int* lowest, int* highest) { *lowest = 0; return give(highest, highest_priority); }
CUresult cuStreamCreate(CUstream* stream, unsigned flags) { return cuStreamCreateWithPriority(stream, flags, 0); }
CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) { return give(flags, stream->flags); }
CUresult cuStreamGetPriority(CUstream stream, int* priority) { return give(priority, stream->priority); }
CUresult cuStreamGetCtx(CUstream, CUcontext* context) { return give(context, nullptr); }
CUresult cuStreamIsCapturing(CUstream stream, CUstreamCaptureStatus* status) { return give(status, is_captured(stream) ? CU_STREAM_CAPTURE_STATUS_ACTIVE : CU_STREAM_CAPTURE_STATUS_NONE); }
CUresult cuStreamSynchronize(CUstream stream) { return finish(stream_of(stream).last); }
CUresult cuStreamQuery(CUstream stream) { return readiness(stream_of(stream).last); }
CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void* data, unsigned) { return submit(stream, [=] { function(stream, CUDA_SUCCESS, data); }); }
CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode) { return give(&stream->captured, {new CUgraph_st}); }
CUresult cuGraphUpload(CUgraphExec executable, CUstream stream) { enqueue(stream_of(stream), {}, launches[executable]); return CUDA_SUCCESS; }
CUresult cuEventCreate(CUevent* event, unsigned flags) { return give(event, new CUevent_st{flags}); }
CUresult cuEventDestroy(CUevent event) { delete event; return CUDA_SUCCESS; }
CUresult cuEventSynchronize(CUevent event) { return finish(event->record); }
CUresult cuEventQuery(CUevent event) { return has("event_is_always_ready") ? CUDA_SUCCESS : readiness(event->record); }
// clang-format on
