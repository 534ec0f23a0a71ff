#pragma once

// What the hooks note of a user's program. Entries refer to each other by keys, which are hashes that are the same in
// every process. They never outlive the command that reads them, so they have no format to keep.

#include <map>
#include <variant>

#include "launch/launch.hpp"
#include "recording/intervals.hpp"

namespace gpuassay::recording {

using Key = std::uint64_t;

/// Of any bytes, under another key.
Key key_of(std::string_view bytes, Key seed = 0);

/// It counts the launches of a kernel that the driver accepted.
inline Key launches_key(Key kernel) {
  return key_of("launches", kernel);
}

/// It is above 0 once the host, or another kernel, can have seen what a recorded launch left in an allocation.
inline Key seen_key(Key allocation) {
  return key_of("seen", allocation);
}

/// Whether the 4 or 8 bytes are an integer so small, though not 0, that as a float it would be a denormal or a NaN.
bool is_small_integer(std::string_view bytes);

/// The variables that set up a process's drivers, and no others.
struct Surroundings {
  std::map<std::string, std::string> variables = {};
};

struct DeviceName {
  std::string name = {};
  std::string driver_version = {};
  int architecture = 0;  ///< For CUDA, such as 90.

  auto operator<=>(const DeviceName&) const = default;
};

/// A program that was given to a compiler.
struct Code {
  enum class Maker : std::uint8_t { unknown, xla, triton };

  Key key = 0;
  launch::Program program = {};  ///< With its headers in the text.
  DeviceName device = {};
  Maker maker = Maker::unknown;
  std::string compiler = {};  ///< The file of the NVRTC that was given it.
};

/// A driver or NVRTC gave this binary of a program.
struct Origin {
  Key binary = 0;
  Key code = 0;
};

struct Kernel {
  Key key = 0;
  Key code = 0;
  std::string name = {};
};

struct Argument {
  enum class Kind : std::uint8_t { unset, value, local, buffer, image, sampler };

  Kind kind = Kind::unset;
  std::uint64_t bytes = 0;
  launch::Bytes value = {};
  launch::Sampler sampler = {};
  std::size_t memory = 0;                  ///< Among those of its capture.
  std::uint64_t offset = 0;                ///< In that.
  std::vector<std::size_t> pointers = {};  ///< For CUDA, the places in its value of addresses in the regions.
};

/// An argument that is about to be set, of a kind or a size that its parameter has not had before.
struct Setting {
  Key kernel = 0;
  std::uint32_t index = 0;
  Argument argument = {};
};

/// The part of an allocation that a launch can reach.
struct Region {
  Key allocation = 0;
  Range range = {};
  bool is_read_only = false;
  bool is_window = false;                  ///< Its ends are a guess, and not those of an array.
  std::string symbol = {};                 ///< If it is a global of a CUDA module.
  std::vector<std::size_t> pointers = {};  ///< The places in it of addresses in the regions.
  std::vector<std::int64_t> extent = {};   ///< For an image, as are the next four.
  int channels = 0;
  std::string type = {};
  bool is_normalized = false;
  bool is_array = false;
  Intervals written = {};    ///< The bytes of the allocation that have been written by anything but a kernel.
  std::uint64_t uses = 0;    ///< How many launches could have written it before.
  std::uint64_t before = 0;  ///< Where the capture's block has its contents.
  std::uint64_t after = 0;   ///< The same, or 0 if it is read-only.
};

/// The first bytes of a capture's block, each of which becomes 1.
enum class Flag : std::uint8_t { has_before, has_after, was_refused, has_faulted };

/// A launch whose memory is copied to a block of the spool.
struct Capture {
  Key kernel = 0;
  std::uint64_t number = 0;  ///< Among its kernel's launches, from 1.
  Key shape = 0;
  DeviceName device = {};
  launch::Extent global = {};
  launch::Extent local = {};
  launch::Extent offset = {};
  launch::Extent cluster = {};
  bool is_cooperative = false;
  std::vector<Argument> arguments = {};
  std::vector<Region> regions = {};
  Intervals shared = {};  ///< The addresses of all shared virtual memory, if it is given any.
  Range block = {};
};

/// Why something was not recorded. Its key counts how often.
struct Omission {
  Key key = 0;
  Key kernel = 0;
  std::string reason = {};
};

/// A call that failed, or that is about to be made and is known to be invalid.
struct Failure {
  /// A `fault` is that of an earlier kernel. Its `kernel` and `index` are those of the last launch before it.
  enum class Kind : std::uint8_t { other, memory, build, argument, launch, fault };

  Kind kind = Kind::other;
  std::string call = {};
  std::string status = {};  ///< Nothing if the call is yet to be made.
  DeviceName device = {};
  Key code = 0;
  Key kernel = 0;
  std::uint32_t index = 0;  ///< Of the argument.
  Argument argument = {};
  std::string mistake = {};  ///< What the hook can see is wrong with the call, if anything.
  std::string remedy = {};
  bool is_programs = true;  ///< Otherwise the mistake is a want of memory that the program could not have avoided.
  std::string log = {};
  Key key = 0;  ///< It counts how many launches had been made when this last happened.
};

/// How a command may use an allocation.
struct Use {
  enum class Access : std::uint8_t { reads, writes, either };

  std::size_t argument = 0;
  Access access = Access::reads;
  Range range = {};
  std::string call = {};
  Key kernel = 0;  ///< For a launch, as are `argument` and the next two.
  std::uint64_t number = 0;
  Key shape = 0;
};

/// Two commands that may touch the same bytes, with no order between them.
struct Conflict {
  Key allocation = 0;
  Use first = {};
  Use second = {};
  bool has_one_queue = false;
};

/// The host reads bytes that only kernels can have written.
struct Download {
  Key allocation = 0;
  std::uint64_t uses = 0;
  Intervals unwritten = {};
};

using Entry = std::variant<Surroundings, Code, Origin, Kernel, Setting, Capture, Omission, Failure, Conflict, Download>;

std::string encode(const Entry& entry);
/// Throws if the bytes are damaged.
Entry decode(std::string_view bytes);

}  // namespace gpuassay::recording
