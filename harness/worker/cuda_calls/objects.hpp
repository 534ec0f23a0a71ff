#pragma once

// CUDA's objects, as the model knows them.

#include <array>

#include "cuda_calls/target.hpp"
#include "sequences/ranges.hpp"

namespace gpuassay::cuda_calls {

using namespace sequences;
// The runtime has one too.
using sequences::Argument;

struct Object {
  Object(Index place = 0, Slot variable = {}, const Words& made_with = {})
      : index(place), handle(variable), words(std::make_shared<const Words>(made_with)) {}

  Index index;  ///< Among those of its kind.
  Slot handle;
  int references = 1;  ///< It is 0 once it has been destroyed.
  /// Of the move that made it. They count for each move that picks it.
  std::shared_ptr<const Words> words;
};

/// The places of the two streams that every context has.
inline constexpr Index legacy_stream = 0;
inline constexpr Index thread_stream = 1;

struct Stream : Object {
  bool is_blocking = true;  ///< It and the legacy stream wait for each other.
  int priority = 0;
  Commands fence = {};  ///< Its commands, and all that they run after.

  bool is_created() const { return index > thread_stream; }
};

struct Event : Object {
  bool is_timed = true;
  std::optional<Index> command = {};  ///< Its latest record.
};

struct Pool : Object {
  bool has_had_plain_free = false;  ///< By cuMemFree, and not in a stream.
};

struct Module : Object {
  Slot function = {};
  Index code = 0;  ///< A store that each launch reads, so that it is not unloaded under one.
  std::uint8_t bias = 0;
  bool is_library = false;
};

enum class Form : std::uint8_t { plain, managed, pinned, registered, pooled, mapped, global, array };

using Extents = std::array<Word, 3>;

/// Its handle is its address on the device, unless it is an array.
struct Memory : Object, Stretch {
  Form form = Form::plain;
  std::optional<Slot> host = {};    ///< Where the host can use it.
  std::optional<Index> owner = {};  ///< Its pool, unless that is the device's, or its module.
  std::vector<Slot> mappings = {};  ///< The handles behind virtual memory that are not yet released.
  Extents extents = {};             ///< Of an array, with the width in bytes.
  Word texel_bytes = 1;

  bool is_linear() const { return form != Form::array; }
  bool is_on_host() const { return form == Form::pinned || form == Form::registered; }
  /// As a copy with unified addresses takes it.
  Value address() const { return is_on_host() && host ? Value(*host) : Value(handle); }
};

/// A copy, a fill or a launch. A graph does the same one many times.
struct Work {
  std::string_view writer;
  Index to;
  Box box;
  std::optional<Index> from = {};  ///< A fill has none.
  Box from_box = {};
  Piece pattern = {};
  std::optional<Index> module = {};  ///< Of a launch.
  std::uint8_t added = 0;
};

inline constexpr std::size_t most_nodes = 24;
using Nodes = std::bitset<most_nodes>;

enum class NodeKind : std::uint8_t { kernel, transfer, other };

struct Node : Object {
  NodeKind kind = NodeKind::other;
  std::vector<Work> works = {};
  Nodes up_to = {};  ///< It and those that it runs after, which were all added before it.
  bool is_enabled = true;
};

struct Graph : Object {
  std::deque<Node> nodes = {};  ///< The model has no handle for those of a capture or a clone.
  bool has_handles = false;
  bool allocates = false;  ///< Then it can have just one executable, and no clone or parent.
  bool is_instantiated = false;
};

struct Executable : Object {
  Index graph = 0;
  std::deque<Node> nodes = {};
  Commands launches = {};
};

struct Capture {
  Index origin = 0;
  /// The streams that have joined it, each with the nodes that its next one runs after.
  std::map<Index, Nodes> lanes = {};
  Graph graph = {};
};

}  // namespace gpuassay::cuda_calls
