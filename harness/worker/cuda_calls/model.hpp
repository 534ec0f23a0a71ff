#pragma once

// The state of a CUDA program, and the rules that all rows share: what is ordered, and what the host knows has ended.

#include <functional>

#include "cuda_calls/objects.hpp"

namespace gpuassay::cuda_calls {

/// The variables that are given to a script. The two streams that every context has come after them.
inline constexpr Slot device{0};
inline constexpr Slot context{1};

class Model : public sequences::Model {
 public:
  Model(Script& script, const Target& described, Word largest);

  const Target* target;
  Word largest_bytes;  ///< Of the sequence's one large allocation.

  std::deque<Stream> streams;
  std::deque<Event> events;
  std::deque<Pool> pools;
  std::deque<Module> modules;
  std::deque<Memory> memories;
  std::deque<Graph> graphs;
  std::deque<Executable> executables;

  /// While there is one, the host waits for nothing, and uses no other stream that blocks.
  std::optional<Capture> capture;
  bool is_for_capture = false;  ///< The work of the stream that was last picked goes into it.
  bool is_in_thread = false;

  /// Gives a new object its variable.
  template <class Type>
  Type& add(std::deque<Type>& all, const std::string& name, const std::string& type, Type added = {}) {
    Words words = choose.words;
    words.erase("thread");
    static_cast<Object&>(added) = {all.size(), variable(name, type), words};
    return all.emplace_back(std::move(added));
  }
  Index add_store();
  void call(const std::string& function, Arguments arguments, const Value& status = NAMED(CUDA_SUCCESS));
  /// For an object that one call destroys, whatever work it still has.
  void destroy(Object& object, const std::string& function);
  /// A variable for an answer, which holds -1 until the driver writes it.
  Slot answer(const std::string& type, std::size_t bytes);

  bool is_captured(const Stream& stream) const { return capture && capture->lanes.contains(stream.index); }
  /// One that runs its commands. With `or_captured`, also one that is captured or can join the capture.
  Stream& pick_stream(bool or_captured = false);
  /// The stream that the move chooses, or with its flag `synchronous` none.
  Stream* pick_stream_or_none();
  Memory& pick_linear(const std::string& label, const std::function<bool(const Memory&)>& fits = {});

  /// Emits the waits that keep a new command from racing, and counts it. Its own call is emitted next.
  Index enqueue(Stream& stream, const std::vector<Use>& uses, const Commands& also_after = {});
  void record(Event& event, Stream& stream);
  void wait(Stream& stream, const Event& event);
  /// The host waits for these commands, by whatever it still has.
  void wait_for(const Commands& commands);
  void synchronize();
  Commands all_commands() const;

  /// Emits the call that does a work in a stream, or without one in the legacy stream. The stream goes last among the
  /// arguments, unless `has_stream` says that they hold it.
  void submit(const Work& work, Stream* stream, const std::string& function, Arguments arguments,
              bool has_stream = false);
  std::vector<Use> uses_of(const std::vector<Work>& works) const;
  void apply(const Work& work);
  /// The nodes that one with these works may not run beside.
  Nodes rivals_of(const std::deque<Node>& nodes, const std::vector<Work>& works) const;
  /// Makes a stream of the capture wait for all that another has.
  void join(Index stream, Index other);
  /// Whether a graph that can still be launched or copied uses it.
  bool is_in_a_graph(Index store) const;

 private:
  bool runs_commands(const Stream& stream) const;
  const Event* event_for(Index command) const;
  Stream* stream_for(Index command);
  Commands implied(const Stream& stream) const;
  void add_to_capture(const Work& work, const Stream& stream);
};

template <class Type>
bool any(const Type& /*object*/) {
  return true;
}

}  // namespace gpuassay::cuda_calls
