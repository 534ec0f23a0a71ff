#pragma once

// OpenCL's objects, as the model knows them.

#include <array>

#include "opencl_calls/target.hpp"
#include "sequences/ranges.hpp"

namespace gpuassay::opencl_calls {

using namespace sequences;
// The runtime has one too.
using sequences::Argument;

enum class Kind : std::uint8_t { device, context, queue, memory, sampler, program, kernel, event };

struct Object {
  Kind kind = Kind::device;
  Index index = 0;  ///< Among those of its kind.
  Slot handle = {};
  Index context = 0;
  int references = 1;  ///< That the main thread has. With none, it may no longer name the object.
  /// Of the move that made it. They count for each move that picks it.
  std::shared_ptr<const Words> words = {};
  /// Set just before its last release, for a destructor callback to look at.
  std::optional<Slot> is_released = {};
};

struct Device : Object {
  Word compute_units = 0;  ///< Of a sub-device. The first device is the case's own.
};

struct Context : Object {
  Index device = 0;
};

struct Queue : Object {
  Value properties = {};
  Commands all = {};
  Commands fence = {};  ///< What a new command runs after in any case.
  Commands unflushed = {};
  bool owes_flush = false;
  bool may_be_flushed = false;  ///< By a call that runs beside the main thread, at a moment that is not known.
  bool is_busy = false;         ///< The main thread is using it while a callback makes the move.

  /// The commands that the driver may have been told to start.
  Commands flushed() const { return may_be_flushed ? all : all & ~unflushed; }
  bool is_in_order() const { return (properties.number & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0; }
};

enum class Form : std::uint8_t { buffer, image, svm };

using Extents = std::array<Word, 3>;

struct Memory : Object, Stretch {
  Form form = Form::buffer;
  Value flags = {};  ///< As they were given.
  Word access = 0;   ///< The flags that limit the kernels and the host, given or inherited.
  Value host = {};   ///< With CL_MEM_USE_HOST_PTR.
  std::optional<Index> parent = {};
  const ImageType* type = nullptr;
  const ImageFormat* format = nullptr;
  Extents extents = {1, 1, 1};

  bool is_opaque() const { return format != nullptr && format->channel == Channel::opaque; }
  bool host_reads() const { return (access & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0; }
  bool host_writes() const { return (access & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS)) == 0; }
};

struct Sampler : Object {
  Value normalized = {};
  Value addressing = {};
  Value filter = {};
};

enum class Stage : std::uint8_t { source, binary, failed, compiled, library, executable };

struct Program : Object {
  Stage stage = Stage::source;
  bool has_source = true;
  std::optional<std::string> options = "";  ///< Unknown where the specification does not say.
  std::uint8_t bias = 0;
  bool has_had_kernels = false;
  /// What is left of an executable after a later build that makes none is not specified.
  bool has_been_executable = false;
};

struct Kernel : Object {
  Index program = 0;
  bool fetches = false;                       ///< It is `fetch`, and not `add`.
  std::map<int, std::string> arguments = {};  ///< A description of each that is set.
  std::map<int, std::pair<Kind, Index>> objects = {};
  Word local_bytes = 0;
};

struct Event : Object {
  Index command = 0;
  std::optional<Index> queue = {};  ///< A user event has none.
  Value type = {};
  bool is_pinned = false;  ///< It is the only way left to wait for its command.
};

struct Map {
  Index memory;
  Index command;
  Slot pointer;
  Box box;  ///< In the store.
  Word flags;
  Value row_pitch = {};
  Value slice_pitch = {};
};

/// A block that runs beside the main thread, and that the main thread has yet to wait for.
struct Errand {
  Await await;
  std::string_view rule;
  std::optional<Index> command = {};  ///< It is due once this has ended.
  bool releases = false;              ///< Something other than an event.
};

}  // namespace gpuassay::opencl_calls
