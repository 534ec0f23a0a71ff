#pragma once

// What the ledger holds. Processes share these records through memory, so they are plain and of fixed size.

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

namespace gpuassay::watch {

/// In the order of gpuassay::apis.
enum class Api : std::uint8_t { opencl, cuda };

enum class Kind : std::uint8_t {
  buffer,
  image,
  pipe,
  svm,
  usm,
  linear,
  pitched,
  array,
  managed,
  stream_ordered,
  virtual_memory,
  graph,
  pool_idle,   ///< What a stream-ordered pool holds beyond the program's allocations.
  graph_idle,  ///< The same for a device's store of memory for graphs.
  unspecified  ///< Only in failures, where the driver does not say what it had no memory for.
};

inline bool is_idle(Kind kind) {
  return kind == Kind::pool_idle || kind == Kind::graph_idle;
}

/// A hook has started in a process, or has said why it could not.
struct Announcement {
  std::int32_t pid;
  Api api;
};

/// Why an allocation failed.
enum class Cause : std::uint8_t { budget, injected, driver };

/// Text, cut to `Room` bytes.
template <std::size_t Room>
struct Text {
  std::array<char, Room> characters;

  static Text from(std::string_view text) {
    Text result{};
    text.copy(result.characters.data(), Room);
    return result;
  }
  std::string_view view() const { return {characters.begin(), std::find(characters.begin(), characters.end(), '\0')}; }
};

struct Settings {
  std::uint64_t budget = 0;     ///< For each device. 0 is none.
  std::uint64_t fail_from = 0;  ///< The number of the first allocation to refuse. 0 is none.
  bool lazy = false;
};

struct Allocation {
  std::uint64_t number;  ///< Counts requests from 1, over all processes. Idle memory has the last request's.
  std::uint64_t bytes;
  double seconds;  ///< Since the ledger was made.
  Text<16> program;
  std::int32_t pid;
  std::uint32_t mark;  ///< The mark of its account when it was made, which tells the test.
  std::uint8_t device;
  Kind kind;
};

/// Allocations of one size, kind, device, program and mark, with the earliest as their example.
struct Group {
  Allocation first;
  std::uint64_t count;

  std::uint64_t total_bytes() const { return first.bytes * count; }
};

/// Merges the groups that are alike, and keeps the `most` that hold the most bytes, largest first.
void merge_groups(std::vector<Group>& groups, std::size_t most);

/// A list that has room for `Room` items.
template <class Item, std::size_t Room>
struct List {
  static constexpr std::size_t room = Room;
  std::size_t count;
  std::array<Item, Room> items;

  auto* begin() { return items.data(); }
  auto* end() { return begin() + std::min(count, Room); }
  const Item* begin() const { return items.data(); }
  const Item* end() const { return begin() + std::min(count, Room); }
  bool is_full() const { return count >= Room; }
  /// The list must not be full.
  Item& add(const Item& item) { return items[count++] = item; }
  void assign(const std::vector<Item>& from) {
    count = std::min(from.size(), Room);
    std::copy_n(from.begin(), count, items.begin());
  }
};

struct Device {
  Text<160> identity;  ///< The same in every process.
  Text<96> name;
  std::uint64_t real_bytes;
  std::uint64_t claimed_bytes;  ///< Live, or being asked of the driver.
  std::uint64_t live_bytes;
  std::uint64_t peak_bytes;
};

struct Failure {
  Allocation allocation;
  Cause cause;
  bool recovered;               ///< The process's next allocation to succeed was the same request.
  std::uint64_t attempts;       ///< The process asked this often in a row, with nothing released.
  std::uint64_t live_bytes;     ///< On the device.
  std::uint64_t allowed_bytes;  ///< The budget, or 0.
  std::uint64_t freed_bytes;    ///< What was released before it tried again.
  List<Group, 4> holders;

  void note_retry(const Device& device) { freed_bytes = live_bytes - std::min(live_bytes, device.live_bytes); }
};

/// The figures of one process and its children, since their last mark.
struct Account {
  std::uint64_t live_bytes;
  std::uint64_t peak_bytes;
  std::uint64_t leftover_bytes;  ///< Made since the mark, and not released.
  std::uint64_t allocations;
  std::uint64_t failed_allocations;
  std::uint64_t claimed_bytes;
  std::uint64_t budget;
  std::uint32_t mark;
};

/// Live bytes over time, in fixed room: when the run outgrows it, the spans are merged in pairs.
struct Timeline {
  struct Span {
    std::uint64_t highest_bytes;
    std::uint64_t last_bytes;
  };
  std::uint32_t doublings;
  List<Span, 2048> spans;

  double span_seconds() const;
  void record(double seconds, std::uint64_t live_bytes);
};

struct Totals {
  Settings settings;
  std::array<bool, 2> hooked;              ///< By Api.
  std::array<Text<512>, 2> hook_problems;  ///< By Api: why a hook that was loaded could not start.
  List<Text<256>, 8> gaps;                 ///< Why a hook that works may have missed memory.
  std::uint64_t requests;
  std::uint64_t allocations;
  std::uint64_t allocated_bytes;
  std::uint64_t failed_allocations;
  std::uint64_t untracked_allocations;  ///< Passed on unseen, because a table was full.
  std::uint64_t live_bytes;
  std::uint64_t peak_bytes;
  double peak_seconds;
  std::uint64_t driver_held_bytes;  ///< The part of what is live that only the driver holds.
  std::uint64_t driver_held_at_peak_bytes;
  std::uint64_t leaked_bytes;
  std::uint64_t leaked_allocations;
  List<Device, 255> devices;
  List<Group, 16> largest;
  List<Group, 128> leaks;
  List<Failure, 32> failures;  ///< The first ones, and the last.
  Timeline timeline;
};

/// The ledger at one moment, at which all that is still held counts as leaked.
struct Reading {
  Totals totals;
  double seconds;
  std::vector<Group> live_at_peak;
  std::uint64_t allocations_at_peak;
  std::uint64_t processes_running;
};

}  // namespace gpuassay::watch
