#pragma once

// What a command shares with the processes that it records: counters, a journal of entries, and a spool on disk for
// the contents of memory. All three outlive any crash of those processes, and have no name to be left behind.

#include <algorithm>
#include <array>
#include <atomic>
#include <memory>

#include "recording/entries.hpp"
#include "support/memory_file.hpp"

namespace gpuassay::recording {

/// The variable that gives the hooks the board's address.
inline constexpr const char* board_variable = "GPUASSAY_WATCH_BOARD";

struct Limits {
  std::uint64_t disk_bytes = GiB;
  bool takes_all = false;  ///< Every launch, and not a sample.
};

/// What a process is doing.
struct Activity {
  std::array<char, 48> call;     ///< The driver call that it is in, or zeros.
  std::atomic<Key> code;         ///< The program that it last made or built.
  std::atomic<Key> kernel;       ///< That of its last launch or argument.
  std::atomic<Key> number;       ///< Of that launch.
  std::atomic<bool> is_working;  ///< It has not yet seen all its commands end.
};

inline std::string call_of(const Activity& activity) {
  return {activity.call.begin(), std::ranges::find(activity.call, '\0')};
}

/// A part of the spool in this process's memory, which is unmapped with its last owner.
struct Block {
  Range range;
  std::shared_ptr<char> bytes;
};

/// Any thread of any process may call it, apart from `read_entries`.
class Board {
 public:
  /// Makes a board, with its spool on the disk of this folder. Both constructors throw std::system_error.
  Board(const Limits& limits, const std::filesystem::path& folder);
  explicit Board(const std::string& address);

  const std::string& address() const { return address_; }
  const Limits& limits() const;

  /// The counter of a key, which starts at 0. Once there are too many, keys share one that is never small.
  std::atomic<std::uint64_t>& counter(Key key) const;
  bool is_first(Key key) const { return ++counter(key) == 1; }
  std::atomic<std::uint64_t>& launches() const;
  /// A key that no other call gives.
  Key new_key() const;
  Activity& new_activity() const;
  std::vector<const Activity*> activities() const;

  /// False if there was no room for it.
  bool add(const Entry& entry) const;
  /// Those that are new since the last call. Unless `is_last`, it stops at one that is still being written.
  std::vector<Entry> read_entries(bool is_last);
  /// How many entries and counters there was no room for.
  std::uint64_t losses() const;

  /// Room on the disk, all zero. Throws std::runtime_error, which says why there is none. The second half is kept
  /// for what has priority.
  Block reserve(std::uint64_t bytes, bool has_priority) const;
  launch::Bytes read(Range range) const;
  /// Gives its room back to the disk, though not to the limit.
  void discard(Range range) const;

 private:
  struct Tables;

  const support::MemoryFile& spool() const;
  void map(const support::MemoryFile& file);

  std::optional<support::MemoryFile> file_;  ///< This and the next are open only in their maker.
  std::optional<support::MemoryFile> spool_;
  std::string address_;
  std::shared_ptr<char> memory_;
  Tables* tables_ = nullptr;
  std::uint64_t bytes_ = 0;
  std::uint64_t read_bytes_ = 0;
};

}  // namespace gpuassay::recording
