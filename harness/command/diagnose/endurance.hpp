#pragma once

// `diagnose --for`: a card that passes synthetic loads may still fail now and then on a program's real work.

#include "diagnose/inquiry.hpp"

namespace gpuassay::diagnose {

/// A launch that has given the same result each time so far.
struct Regular {
  const Capture* capture;
  Court* court;
  std::function<Subject()> load;  ///< Its memory is not kept, since there may be many.
  std::uint64_t runs = 0;
  std::uint64_t odd_runs = 0;
  std::string oddity = {};  ///< The first wrong element.
  bool is_rounding = true;  ///< Its odd results differ only as sums do in another order.
};

/// Repeats each in turn until the time is up.
void endure(std::vector<Regular>& regulars, double seconds, const std::function<void(const std::string&)>& show);

/// Nothing unless its wrong results are so rare that no race of its own is likely to be their cause.
std::optional<Charge> charge_hardware(const Regular& regular);

}  // namespace gpuassay::diagnose
