// Graphs that are captured, built, launched and updated.

#include "cuda_calls/rows.hpp"

namespace gpuassay::cuda_calls {
namespace {

std::vector<Work> works_of(const std::deque<Node>& nodes) {
  std::vector<Work> works;
  for (const Node& node : nodes) {
    if (node.is_enabled) works.insert(works.end(), node.works.begin(), node.works.end());
  }
  return works;
}

// In all modes but the relaxed one, the thread that began a capture must end it.
void begin_capture(Model& model) {
  need(!model.is_in_thread);
  const Stream& stream = model.pick("stream", model.streams, "cuStreamCreate", std::mem_fn(&Stream::is_created));
  const std::array modes{NAMED(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), NAMED(CU_STREAM_CAPTURE_MODE_GLOBAL),
                         NAMED(CU_STREAM_CAPTURE_MODE_RELAXED)};
  const std::size_t mode = model.choose.one_of("mode", {"thread_local", "global", "relaxed"}, 60);
  model.call("cuStreamBeginCapture", {stream.handle, modes.at(mode)});
  model.capture = {stream.index, {{stream.index, Nodes()}}};
}

void end_capture(Model& model) {
  if (!model.capture) throw Impossible();
  const Capture ended = *model.capture;
  for (const auto& [stream, after] : ended.lanes) {
    if (stream != ended.origin) model.join(ended.origin, stream);
  }
  if (ended.graph.allocates) model.choose.words.insert("temporary");
  const Graph& graph = model.add(model.graphs, "graph", "CUgraph", ended.graph);
  model.call("cuStreamEndCapture", {model.streams[ended.origin].handle, Out{graph.handle}});
  model.capture.reset();
}

void create_graph(Model& model) {
  Graph& graph = model.add(model.graphs, "graph", "CUgraph");
  graph.has_handles = true;
  model.call("cuGraphCreate", {Out{graph.handle}, 0});
}

const Graph& pick_copyable(Model& model, const std::string& label) {
  return model.pick(label, model.graphs, {}, [](const Graph& one) { return !one.allocates && !one.nodes.empty(); });
}

void clone(Model& model) {
  const Graph& original = pick_copyable(model, "graph");
  Graph& graph = model.add(model.graphs, "graph", "CUgraph");
  graph.nodes = original.nodes;
  model.call("cuGraphClone", {Out{graph.handle}, original.handle});
}

// It depends on its rivals, and perhaps on one node more. `arguments` are those after the dependencies.
void add_node(Model& model, Graph& graph, Node made, const std::string& function, const Arguments& arguments) {
  std::deque<Node>& nodes = graph.nodes;
  need(nodes.size() < most_nodes && works_of(nodes).size() + made.works.size() < 4 * most_nodes);
  Nodes needed = model.rivals_of(nodes, made.works);
  if (model.choose.flag("after", 30, !nodes.empty()))
    needed.set(model.choose.number("after_node", 0, nodes.size() - 1));
  std::vector<Value> dependencies;
  for (Index index = nodes.size(); index-- > 0;) {
    if (!needed[index] || made.up_to[index]) continue;
    dependencies.emplace_back(nodes[index].handle);
    made.up_to |= nodes[index].up_to;
  }
  made.up_to.set(nodes.size());
  const Node& node = model.add(nodes, "node", "CUgraphNode", std::move(made));
  Arguments all{Out{node.handle}, graph.handle,
                dependencies.empty() ? Argument(null) : array_of("CUgraphNode", sizeof(void*), dependencies),
                dependencies.size()};
  all.insert(all.end(), arguments.begin(), arguments.end());
  model.call(function, all);
  const Slot count = model.answer("size_t", sizeof(std::size_t));
  model.call("cuGraphGetNodes", {graph.handle, null, Out{count}});
  model.expect("the count of a graph's nodes", count, Relation::equal, nodes.size());
}

void build(Model& model) {
  Graph& graph = model.pick("graph", model.graphs, "cuGraphCreate", [](const Graph& one) { return one.has_handles; });
  const std::size_t kind =
      model.choose.one_of("node", {"kernel", "memset_node", "memcpy_node", "child_node", "empty_node"}, 60);
  if (kind == 4) return add_node(model, graph, {}, "cuGraphAddEmptyNode", {});
  if (kind == 3) {
    const Graph& child = pick_copyable(model, "child");
    need(&child != &graph);
    return add_node(model, graph, {{}, NodeKind::other, works_of(child.nodes)}, "cuGraphAddChildGraphNode",
                    {child.handle});
  }
  const Described chosen = std::array{choose_kernel_node, choose_fill, choose_box_copy}.at(kind)(model);
  if (kind == 0)
    return add_node(model, graph, {{}, NodeKind::kernel, {chosen.work}}, "cuGraphAddKernelNode", {chosen.record});
  add_node(model, graph, {{}, NodeKind::transfer, {chosen.work}},
           kind == 1 ? "cuGraphAddMemsetNode" : "cuGraphAddMemcpyNode", {chosen.record, context});
}

void instantiate(Model& model) {
  Graph& graph = model.pick("graph", model.graphs, "cuGraphAddNode", [](const Graph& one) {
    return !one.nodes.empty() && !(one.allocates && one.is_instantiated);
  });
  graph.is_instantiated = true;
  Executable& executable = model.add(model.executables, "executable", "CUgraphExec");
  executable.graph = graph.index;
  executable.nodes = graph.nodes;
  model.call("cuGraphInstantiateWithFlags", {Out{executable.handle}, graph.handle, 0});
}

void launch(Model& model) {
  Executable& executable = model.pick("executable", model.executables, "cuGraphInstantiate", any<Executable>);
  Stream& stream = model.pick_stream();
  if (model.choose.flag("uploaded", 15)) {
    model.enqueue(stream, {}, executable.launches);
    model.call("cuGraphUpload", {executable.handle, stream.handle});
  }
  std::vector<Use> uses;
  for (const Node& node : executable.nodes) {
    std::ranges::move(model.uses_of(node.works), std::back_inserter(uses));
  }
  executable.launches = model.up_to(model.enqueue(stream, uses, executable.launches));
  model.call("cuGraphLaunch", {executable.handle, stream.handle});
  for (const Work& work : works_of(executable.nodes)) {
    model.apply(work);
  }
}

Executable& pick_built(Model& model) {
  Executable& executable =
      model.pick("executable", model.executables, "cuGraphInstantiate", [&](const Executable& one) {
        return model.graphs[one.graph].has_handles && model.graphs[one.graph].references > 0;
      });
  if ((executable.launches & ~model.done()).any()) model.choose.words.insert("pending");
  return executable;
}

// The new launch must not race with a node that is neither before nor after it.
Record change_kernel(Model& model, const std::deque<Node>& nodes, Node& changed) {
  const Described chosen = choose_kernel_node(model);
  const Nodes rivals = model.rivals_of(nodes, {chosen.work});
  need(std::ranges::all_of(nodes, [&](const Node& other) {
    return !rivals[other.index] || other.up_to[changed.index] || changed.up_to[other.index];
  }));
  changed.works = {chosen.work};
  return chosen.record;
}

bool is_kernel(const Node& node) {
  return node.kind == NodeKind::kernel;
}

void set_kernel(Model& model) {
  Executable& executable = pick_built(model);
  Node& node = model.pick("node", executable.nodes, {}, is_kernel);
  const Record parameters = change_kernel(model, executable.nodes, node);
  model.call("cuGraphExecKernelNodeSetParams", {executable.handle, node.handle, parameters});
}

void toggle(Model& model) {
  Executable& executable = pick_built(model);
  Node& node = model.pick("node", executable.nodes, {}, [](const Node& one) { return one.kind != NodeKind::other; });
  node.is_enabled = !node.is_enabled;
  model.call("cuGraphNodeSetEnabled", {executable.handle, node.handle, Value(node.is_enabled ? 1 : 0)});
  const Slot answer = model.answer("unsigned", sizeof(unsigned));
  model.call("cuGraphNodeGetEnabled", {executable.handle, node.handle, Out{answer}});
  model.expect("whether a node is enabled", answer, Relation::equal, node.is_enabled ? 1 : 0);
}

// An update leaves a node disabled (CUDA's guide, Individual Node Enable).
void update(Model& model) {
  Executable& executable = pick_built(model);
  Graph& graph = model.graphs[executable.graph];
  if (model.choose.flag("changed", 80, std::ranges::any_of(graph.nodes, is_kernel))) {
    Node& node = model.pick("node", graph.nodes, {}, is_kernel);
    const Record parameters = change_kernel(model, graph.nodes, node);
    model.call("cuGraphKernelNodeSetParams", {node.handle, parameters});
  }
  const Arguments arguments{executable.handle, graph.handle, RECORD(CUgraphExecUpdateResultInfo, {0, 4})};
  if (graph.nodes.size() != executable.nodes.size()) {
    model.choose.words.insert("grown");
    return model.call("cuGraphExecUpdate", arguments, NAMED(CUDA_ERROR_GRAPH_EXEC_UPDATE_FAILURE));
  }
  model.call("cuGraphExecUpdate", arguments);
  for (Node& node : executable.nodes) {
    node.works = graph.nodes[node.index].works;
  }
}

void destroy_graph(Model& model) {
  Graph& graph = model.pick("graph", model.graphs, {}, any<Graph>);
  model.destroy(graph, "cuGraphDestroy");
}

void destroy_executable(Model& model) {
  Executable& executable = model.pick("executable", model.executables, {}, any<Executable>);
  model.destroy(executable, "cuGraphExecDestroy");
}

}  // namespace

Rows graph_rows() {
  constexpr std::string_view capturing =
      "Captured work does not run until its graph is launched, and keeps the order that its streams and events gave "
      "(cuStreamBeginCapture; CUDA's guide, Cross-stream Dependencies and Events).";
  constexpr std::string_view building =
      "A node runs after those that it depends on, and a clone or child is a copy of its graph as that was "
      "(cuGraphAddKernelNode, cuGraphAddChildGraphNode, cuGraphClone).";
  constexpr std::string_view launching =
      "An executable does what its graph held when it was made, after the stream's earlier work and its own earlier "
      "launches, even if either is destroyed meanwhile (cuGraphLaunch, cuGraphExecDestroy).";
  constexpr std::string_view updating =
      "An update changes later launches and not earlier ones, and one of another topology is refused "
      "(cuGraphExecUpdate, cuGraphExecKernelNodeSetParams, cuGraphNodeSetEnabled).";
  return {
      {"cuStreamBeginCapture", 2, begin_capture, capturing, 60},
      {"cuStreamEndCapture", 6, end_capture, capturing, 100},
      {"cuGraphCreate", 1, create_graph, building, 30},
      {"cuGraphAddNode", 9, build, building, 55},
      {"cuGraphClone", 1, clone, building, 40},
      {"cuGraphInstantiate", 3, instantiate, launching, 75},
      {"cuGraphLaunch", 7, launch, launching, 75},
      {"cuGraphExecKernelNodeSetParams", 3, set_kernel, updating, 45},
      {"cuGraphNodeSetEnabled", 2, toggle, updating, 45},
      {"cuGraphExecUpdate", 3, update, updating, 45},
      {"cuGraphDestroy", 1, destroy_graph, launching},
      {"cuGraphExecDestroy", 1, destroy_executable, launching},
  };
}

}  // namespace gpuassay::cuda_calls
