// The model's works: their effects, in a stream or in a capture.

#include <algorithm>

#include "cuda_calls/model.hpp"

namespace gpuassay::cuda_calls {

std::vector<Use> Model::uses_of(const std::vector<Work>& works) const {
  std::vector<Use> uses;
  for (const Work& work : works) {
    uses.push_back({memories[work.to].store, true});
    if (work.from) uses.push_back({memories[*work.from].store, false});
    if (work.module) uses.push_back({modules[*work.module].code, false});
  }
  return uses;
}

void Model::apply(const Work& work) {
  Store& store = stores[memories[work.to].store];
  store.recent = work.box;
  if (!work.from) return store.contents.fill(work.box, work.pattern);
  store.contents.copy(work.box, stores[memories[*work.from].store].contents, work.from_box, work.writer, work.added);
}

Nodes Model::rivals_of(const std::deque<Node>& nodes, const std::vector<Work>& works) const {
  Nodes rivals;
  for (const Use& own : uses_of(works)) {
    for (const Node& node : nodes) {
      if (std::ranges::any_of(uses_of(node.works),
                              [&](const Use& use) { return use.store == own.store && (use.writes || own.writes); }))
        rivals.set(node.index);
    }
  }
  return rivals;
}

bool Model::is_in_a_graph(Index store) const {
  const auto uses_it = [&](const auto& graph) {
    return graph.references > 0 && std::ranges::any_of(graph.nodes, [&](const Node& node) {
             return std::ranges::count(uses_of(node.works), store, &Use::store) > 0;
           });
  };
  return std::ranges::any_of(graphs, uses_it) || std::ranges::any_of(executables, uses_it);
}

// A stream that waits for a captured event is captured too (CUDA's guide, Cross-stream Dependencies and Events).
void Model::join(Index stream, Index other) {
  if (!capture) throw std::logic_error("there is no capture to join");
  std::map<Index, Nodes>& lanes = capture->lanes;
  lanes[stream] |= lanes.at(other);
  const Slot event = variable("fork", "CUevent");
  call("cuEventCreate", {Out{event}, NAMED(CU_EVENT_DISABLE_TIMING)});
  call("cuEventRecord", {event, streams[other].handle});
  call("cuStreamWaitEvent", {streams[stream].handle, event, 0});
  call("cuEventDestroy", {event});
}

void Model::add_to_capture(const Work& work, const Stream& stream) {
  if (!capture) throw std::logic_error("there is no capture to add to");
  Capture& open = *capture;
  std::deque<Node>& nodes = open.graph.nodes;
  need(nodes.size() < most_nodes);
  if (!open.lanes.contains(stream.index)) join(stream.index, open.origin);
  const Nodes rivals = rivals_of(nodes, {work});
  Nodes& own = open.lanes[stream.index];
  for (const auto& [other, after] : open.lanes) {
    if ((rivals & after & ~own).any()) join(stream.index, other);
  }
  own.set(nodes.size());
  nodes.push_back({{nodes.size()}, NodeKind::other, {work}, own});
}

void Model::submit(const Work& work, Stream* stream, const std::string& function, Arguments arguments,
                   bool has_stream) {
  if (stream != nullptr && !has_stream) arguments.emplace_back(stream->handle);
  if (stream != nullptr && is_for_capture) {
    add_to_capture(work, *stream);
    return call(function, std::move(arguments));
  }
  enqueue(stream != nullptr ? *stream : streams[legacy_stream], uses_of({work}));
  apply(work);
  call(function, std::move(arguments));
}

}  // namespace gpuassay::cuda_calls
