// CUDA's graphs.

#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {
namespace {

class GraphCase : public CudaApiCase {
 public:
  explicit GraphCase(worker::Trial& trial) : CudaApiCase(trial) { warm_up(); }

  /// What `work` gives to the case's stream, as a graph.
  Handle<CUgraph> capture(const std::function<void()>& work) const {
    CUgraph graph = nullptr;
    RAW(cuStreamBeginCapture)(stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    {
      const raw::Object ends(nullptr, [&](void*) { RAW(cuStreamEndCapture).status(stream(), &graph); });
      work();
    }
    if (graph == nullptr) throw std::runtime_error("cuStreamEndCapture gave no graph");
    return own(graph, RAW(cuGraphDestroy));
  }
  Handle<CUgraph> capture_steps(const std::vector<int>& amounts) {
    return capture([&] { std::ranges::for_each(amounts, [&](int amount) { step(stream(), target, amount); }); });
  }
  static Handle<CUgraphExec> instantiate(CUgraph graph, unsigned long long flags = 0) {
    return own(RAW(cuGraphInstantiateWithFlags).get(graph, flags), RAW(cuGraphExecDestroy));
  }
  void launch(CUgraphExec executable) const { RAW(cuGraphLaunch)(executable, stream()); }

  const Handle<CUdeviceptr> target = buffer(items);
};

}  // namespace

GPUASSAY_CASE_WITH(GraphCase, driver, graph_of_two_streams,
                   on_cuda(raw::extras,
                           "A stream that waits for a captured event joins the capture, and the graph keeps the order "
                           "that the events gave (CUDA's guide, Cross-stream Dependencies and Events).")) {
  const auto side = raw::make_stream();
  launch(instantiate(capture([&] {
    step(stream(), target, 1);
    RAW(cuStreamWaitEvent)(side, raw::record(stream()));
    raw::delay(side);
    step(side, target, 2);
    RAW(cuStreamWaitEvent)(stream(), raw::record(side));
    step(stream(), target, 3);
  })));
  expect_contents(target, stepped({1, 2, 3}));
}

GPUASSAY_CASE_WITH(GraphCase, driver, graph_update,
                   on_cuda(raw::extras,
                           "An update changes later launches and not earlier ones, and one of another topology is "
                           "refused and changes nothing (cuGraphExecUpdate).")) {
  const auto executable = instantiate(capture_steps({1, 2}));
  raw::delay(stream());
  launch(executable);
  CUgraphExecUpdateResultInfo result{};
  RAW(cuGraphExecUpdate)(executable, capture_steps({3, 4}), &result);
  launch(executable);
  RAW(cuGraphExecUpdate).refuses(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE, executable, capture_steps({5, 6, 7}), &result);
  ANSWER_IS(result.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  launch(executable);
  expect_contents(target, stepped({1, 2, 3, 4, 3, 4}));
}

GPUASSAY_CASE_WITH(
    GraphCase, driver, graph_of_nodes,
    on_cuda(raw::extras,
            "Nodes run after those that they depend on, with the parameters that they had at the launch, "
            "unless they were disabled by then (cuGraphAddKernelNode, cuGraphAddMemsetNode, "
            "cuGraphAddChildGraphNode, cuGraphExecKernelNodeSetParams, cuGraphNodeSetEnabled).")
        .quick({{"disabled", {"when_idle", "when_pending"}}})
        .in_own_process()) {
  const auto graph = own(RAW(cuGraphCreate).get(), RAW(cuGraphDestroy));
  int amount = 1;
  auto arguments = addresses(*target.list(), amount);
  const CUDA_KERNEL_NODE_PARAMS launched{function("step_up"), 1,       1,       1,      count, 1, 1, 0,
                                         arguments.data(),    nullptr, nullptr, nullptr};
  const CUDA_MEMSET_NODE_PARAMS cleared{target, 0, 9, 4, count / 2, 1};
  CUgraphNode first = RAW(cuGraphAddMemsetNode).get(graph, nullptr, 0, &cleared, RAW(cuCtxGetCurrent).get());
  CUgraphNode second = RAW(cuGraphAddKernelNode).get(graph, &first, 1, &launched);
  RAW(cuGraphAddChildGraphNode).get(graph, &second, 1, capture_steps({2}));
  const auto executable = instantiate(graph);
  raw::delay(stream());
  launch(executable);
  amount = 5;
  RAW(cuGraphExecKernelNodeSetParams)(executable, second, &launched);
  if (text("disabled") == "when_idle") cuda().finish();
  RAW(cuGraphNodeSetEnabled)(executable, first, 0);
  launch(executable);
  std::ranges::fill(items.as<int>().first(count / 2), 9);
  expect_contents(target, stepped({1, 2, 5, 2}));
}

GPUASSAY_CASE_WITH(GraphCase, driver, graph_memory,
                   on_cuda(raw::extras,
                           "A graph's allocation has one address in every launch, and lives until a node, the host or "
                           "the next launch frees it (CUDA's guide, Graph Memory Nodes).")
                       .quick({{"freed_by", {"node", "host", "next_launch"}}})
                       .needs(64 * MiB)) {
  require(ask(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0, "memory pools");
  const std::string& freed_by = text("freed_by");
  CUdeviceptr inner = 0;
  const auto graph = capture([&] {
    inner = RAW(cuMemAllocAsync).get(bytes, stream());
    RAW(cuMemcpyDtoDAsync)(inner, target, bytes, stream());
    step(stream(), inner, 1);
    RAW(cuMemcpyDtoDAsync)(target, inner, bytes, stream());
    if (freed_by == "node") RAW(cuMemFreeAsync)(inner, stream());
  });
  const auto executable =
      instantiate(graph, freed_by == "next_launch" ? CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH : 0);
  launch(executable);
  if (freed_by == "host") RAW(cuMemFreeAsync)(inner, stream());
  launch(executable);
  if (freed_by != "node") {
    expect_at(inner, stepped({1, 1}));
    RAW(cuMemFreeAsync)(inner, stream());
  }
  expect_contents(target, stepped({1, 1}));
  RAW(cuDeviceGraphMemTrim)(id());
}

GPUASSAY_CASE_WITH(GraphCase, driver, graph_capture_broken,
                   on_cuda(raw::extras,
                           "Waiting for a stream that is being captured is refused and spoils the capture, after which "
                           "the stream works again (CUDA's guide, Invalidation).")) {
  RAW(cuStreamBeginCapture)(stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
  step(stream(), target, 1);
  const CUresult waited = RAW(cuStreamSynchronize).status(stream());
  CUgraph graph = nullptr;
  RAW(cuStreamEndCapture).refuses(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, stream(), &graph);
  raw::expect_status(waited, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, "cuStreamSynchronize");
  step(stream(), target, 2);
  expect_contents(target, stepped({2}));
}

}  // namespace gpuassay::cases
