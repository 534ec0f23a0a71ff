#pragma once

// What a kernel does with some bytes, as found by changing them and running it again.

#include "recording/intervals.hpp"
#include "replay/simulation.hpp"

namespace gpuassay::replay {

using recording::Intervals;

/// What a launch does with bytes that nothing has written.
struct Blanks {
  std::optional<Fault> fault = {};
  std::set<std::size_t> tainted = {};  ///< The memories whose results depend on them. None if it crashes on them.
  std::vector<Intervals> filled = {};  ///< For each memory, those that it writes. Empty if that could not be told.
};

/// `unwritten` has a set for each memory.
Blanks probe_unwritten(const Subject& subject, const Witness& witness, const std::vector<Intervals>& unwritten);

/// Whether its result changes with the bytes around a buffer.
std::optional<Fault> probe_surroundings(const Subject& subject, const Witness& witness, const launch::Outputs& usual);

/// Whether its result changes when its work-items run in another order. Nothing if that cannot be told.
std::optional<bool> depends_on_order(const Subject& subject, const Witness& witness);

struct Footprint {
  Intervals written;
  bool reads;
};

/// Of some bytes of one memory. Nothing if it cannot be told.
std::optional<Footprint> probe_bytes(const Subject& subject, const Witness& witness, std::size_t memory,
                                     const Intervals& bytes);

}  // namespace gpuassay::replay
