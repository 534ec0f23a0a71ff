#include "timing/host_bounds.hpp"

#include <fmt/core.h>

#include "gpuassay/expect.hpp"

namespace gpuassay::timing {
namespace {

// A daemon that corrects the host's clock may slew it by a twelfth.
constexpr double most_drift = 0.1;

}  // namespace

bool Bounds::admit(double seconds, double slack) const {
  return seconds >= least * (1 - most_drift) - slack && seconds <= most * (1 + most_drift) + slack;
}

void Bounds::refuse(double seconds, const std::string& what) const {
  throw Mismatch(fmt::format("the device's timer gave {:.3g} ms for {}, and the host's clock {:.3g} to {:.3g} ms",
                             1e3 * seconds, what, 1e3 * least, 1e3 * most));
}

}  // namespace gpuassay::timing
