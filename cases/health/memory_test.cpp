// Whether all of a device's free memory holds what is written to it.

#include <fmt/format.h>

#include "health/health_case.hpp"

namespace gpuassay::cases {
namespace {

using raw::Argument;

// A driver needs some for its own kernels and queues.
constexpr std::size_t left_to_driver = 64 * MiB;
constexpr std::size_t bytes_of_item = 8 * steps;

struct Piece {
  raw::Object memory;
  std::uint64_t start;  ///< The pieces are numbered as if they were one range.
  std::size_t bytes;
};

struct Pattern {
  const char* name;
  std::uint64_t key;
  std::uint64_t inverted;
};

class MemoryTest : public HealthCase {
 public:
  using HealthCase::HealthCase;

  /// Takes all that it can of `limit`, in ever smaller pieces, and gives how much that is.
  std::size_t take(std::size_t limit) {
    std::size_t total = 0;
    const std::size_t smallest = std::min(std::bit_floor(limit / 64), 16 * MiB);
    for (std::size_t bytes = std::bit_floor(std::min({limit, info().max_allocation_bytes, GiB})); bytes >= smallest;) {
      if (total + bytes <= limit && add_piece(total, bytes)) {
        total += bytes;
      } else {
        bytes /= 2;
      }
    }
    return total;
  }

  /// All pieces are written before any is read, so that memory which has two addresses shows.
  void check(const Pattern& pattern) const {
    const auto prepare = [&](const char* kernel, const Piece& piece, raw::Arguments arguments) {
      arguments.insert(arguments.begin(), {Argument::handle(piece.memory), Argument::value(piece.start),
                                           Argument::value(pattern.key), Argument::value(pattern.inverted)});
      return driver().prepare(program_, kernel, {static_cast<std::int64_t>(piece.bytes / bytes_of_item)}, {},
                              arguments);
    };
    for (const Piece& piece : pieces_) {
      prepare("write_pattern", piece, {})(false);
    }
    std::size_t wrong = 0;
    std::size_t words = 0;
    std::vector<std::string> places;
    for (const Piece& piece : pieces_) {
      const Tally kept = run(prepare("read_pattern", piece, {tally()}), piece.bytes / bytes_of_item).second;
      wrong += kept.wrong;
      words += piece.bytes / 8;
      for (int slot = 0; slot < std::min(kept.wrong, Tally::noted) && places.size() < Tally::noted; ++slot) {
        places.push_back(fmt::format("{:#x} (bits {:#x})", piece.start + 8 * std::uint64_t{kept.places.at(slot)},
                                     kept.bits.at(slot)));
      }
    }
    if (wrong == 0) return;
    const std::string message = fmt::format("{} of {} words lost the {} pattern, such as those at {}", wrong, words,
                                            pattern.name, fmt::join(places, ", "));
    // A compiler's mistake would spoil most of the words.
    if (wrong > words / 4) throw Mismatch(message);
    throw HardwareFault(message, "the rest of the memory held that pattern, written and read by the same kernels");
  }

 private:
  bool add_piece(std::size_t start, std::size_t bytes) {
    try {
      const raw::Object memory = driver().allocate(bytes);
      // Some drivers find out only at the first use that there is no room.
      driver().fill(memory, 0, 16, std::byte{0});
      pieces_.push_back({memory, start, bytes});
      return true;
    } catch (const std::runtime_error& error) {
      const std::string status = FailedCall::of(error).status;
      const bool is_full = status.find("OUT_OF_") != std::string::npos || status == "CL_MEM_OBJECT_ALLOCATION_FAILURE";
      if (!is_full || (pieces_.empty() && bytes <= 16 * MiB)) throw;
      return false;
    }
  }

  raw::Object program_ = build();
  std::vector<Piece> pieces_;
};

}  // namespace

GPUASSAY_CASE_WITH(
    MemoryTest, health, memory,
    health_grid("Every word of memory gives back what was last written to it.").controls(Control::memory_cells)) {
  const std::size_t free_bytes = monitor.free_bytes().value_or(SIZE_MAX);
  const std::size_t limit = std::min(room(), free_bytes - std::min(free_bytes / 2, left_to_driver));
  report_headroom(info().memory_bytes, room(), take(limit));
  const auto round = [&] {
    const std::uint64_t key = inputs().word() | 1;
    // Between them, each bit of each word is once 0 and once 1, twice over.
    for (const Pattern& pattern : {Pattern{"address", 0, 0},
                                   {"inverted address", 0, ~0ULL},
                                   {"random", key, 0},
                                   {"inverted random", key, ~0ULL}}) {
      check(pattern);
    }
    return 0.0;
  };
  sustain(round, true);
}

}  // namespace gpuassay::cases
