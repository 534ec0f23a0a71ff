// Graphs and their executables.

#include <algorithm>
#include <deque>
#include <utility>

#include "lazy_cuda.hpp"

using namespace lazy;

struct CUgraphNode_st {
  CUgraph graph;
  std::size_t place;
};

struct CUgraphExec_st {
  std::shared_ptr<CUgraph_st> graph;
};

namespace {

void run(const CUgraph_st& graph) {
  std::vector<bool> has_run(graph.nodes.size());
  const std::function<void(std::size_t)> visit = [&](std::size_t place) {
    if (has_run[place]) return;
    has_run[place] = true;
    const Node& node = graph.nodes[place];
    std::ranges::for_each(node.after, visit);
    if (node.work && (node.is_enabled || has("disabled_node_runs"))) node.work();
  };
  for (std::size_t place = graph.nodes.size(); place-- > 0;) {
    visit(place);
  }
}

CUresult add(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, std::size_t count, Work work) {
  static std::deque<CUgraphNode_st> handles;
  Node& added = graph->nodes.emplace_back(Node{std::move(work)});
  for (std::size_t index = 0; index < (has("node_has_one_dependency") ? std::min<std::size_t>(count, 1) : count);
       ++index) {
    added.after.insert(after[index]->place);
  }
  return give(node, &handles.emplace_back(CUgraphNode_st{graph, graph->nodes.size() - 1}));
}

// Launches that are pending keep what they had.
std::vector<Node>& nodes_to_change(CUgraphExec executable) {
  if (!has("update_changes_pending_launch")) executable->graph = std::make_shared<CUgraph_st>(*executable->graph);
  return executable->graph->nodes;
}

Work launching(const CUDA_KERNEL_NODE_PARAMS* launch) {
  return lazy::launching(launch->func, launch->kernelParams, launch->extra);
}

}  // namespace

Work lazy::running(CUgraphExec executable) {
  return [graph = executable->graph] { run(*graph); };
}

CUresult cuGraphExecUpdate(CUgraphExec executable, CUgraph graph, CUgraphExecUpdateResultInfo* /*result*/) {
  if (graph->nodes.size() != executable->graph->nodes.size()) return CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE;
  std::vector<Node>& nodes = nodes_to_change(executable);
  for (std::size_t place = 0; place < nodes.size() && !has("update_is_lost"); ++place) {
    nodes[place].work = graph->nodes[place].work;
  }
  return CUDA_SUCCESS;
}

// clang-format off
CUresult cuGraphCreate(CUgraph* graph, unsigned) { return give(graph, new CUgraph_st); }
CUresult cuGraphClone(CUgraph* graph, CUgraph original) { return give(graph, new CUgraph_st(*original)); }
CUresult cuGraphDestroy(CUgraph graph) { delete graph; return CUDA_SUCCESS; }
CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode*, size_t* count) { return give(count, graph->nodes.size()); }
CUresult cuGraphAddEmptyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count) { return add(node, graph, after, count, {}); }
CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, const CUDA_KERNEL_NODE_PARAMS* launch) { return add(node, graph, after, count, launching(launch)); }
CUresult cuGraphAddMemsetNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, const CUDA_MEMSET_NODE_PARAMS* fill, CUcontext) { return add(node, graph, after, count, filling(*fill)); }
CUresult cuGraphAddMemcpyNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, const CUDA_MEMCPY3D* copy, CUcontext) { return add(node, graph, after, count, copying(*copy)); }
CUresult cuGraphAddChildGraphNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* after, size_t count, CUgraph child) { return add(node, graph, after, count, [own = *child] { run(own); }); }
CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* launch) { return give(&node->graph->nodes.at(node->place).work, launching(launch)); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long) { return give(executable, new CUgraphExec_st{std::make_shared<CUgraph_st>(*graph)}); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { delete executable; return CUDA_SUCCESS; }
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* launch) { return give(&nodes_to_change(executable).at(node->place).work, launching(launch)); }
CUresult cuGraphNodeSetEnabled(CUgraphExec executable, CUgraphNode node, unsigned is_enabled) { return give(&nodes_to_change(executable).at(node->place).is_enabled, is_enabled != 0); }
CUresult cuGraphNodeGetEnabled(CUgraphExec executable, CUgraphNode node, unsigned* is_enabled) { return give(is_enabled, executable->graph->nodes.at(node->place).is_enabled ? 1 : 0); }
// clang-format on
