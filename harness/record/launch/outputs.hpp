#pragma once

// What a launch left, and which of its promises that breaks.

#include "launch/launch.hpp"

namespace gpuassay::launch {

struct Outputs {
  std::vector<Bytes> memories = {};  ///< Each between its guards.
  std::string printed = {};

  std::string_view contents(std::size_t memory) const;
  /// All of it as one block, which `unpack` reads.
  Bytes pack() const;
  static Outputs unpack(const Launch& launch, std::string_view packed);
};

/// A promise that was broken.
struct Wrong {
  std::size_t memory;
  std::size_t promise;
  Word actual;
};

/// Guard bytes on one side of a buffer that were overwritten.
struct Stray {
  std::size_t memory;
  bool is_before;
  std::size_t bytes;
};

struct Misses {
  /// More wrong elements than this are only counted.
  static constexpr std::size_t most_kept = 1 << 19;

  std::vector<Wrong> wrong = {};
  std::size_t count = 0;  ///< Of the wrong elements.
  std::vector<Stray> strays = {};
  std::optional<std::string> printed = {};  ///< What it printed, if that is wrong.
  std::optional<Wrong> unpromised = {};     ///< The first miss of something that no specification promises.

  bool empty() const { return wrong.empty() && strays.empty() && !printed; }
};

Misses find_misses(const Launch& launch, const Outputs& outputs);

}  // namespace gpuassay::launch
