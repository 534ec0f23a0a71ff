#pragma once

// Faults in what the program asks of the driver, and not in its kernels.

#include "diagnose/inquiry.hpp"

namespace gpuassay::diagnose {

/// What every part of a diagnosis has at hand.
struct Proceedings {
  Recorded& recorded;
  replay::Panel& panel;
  Casebook& casebook;
  std::map<const replay::Target*, Court> courts = {};

  /// Null if no worker can reach the device.
  Court* court_of(const DeviceName& device);
};

/// Whether the program failed for want of a device, as `doctor` would see that in its environment.
bool charge_absence(Proceedings& proceedings);
/// A scalar of the wrong type or size, which no driver need refuse.
void judge_scalars(Proceedings& proceedings);
/// Explains the call that the program died of or gave up at. Gives, in words, the failed calls that it went on from.
std::vector<std::string> judge_calls(Proceedings& proceedings);
/// Commands that touch the same bytes with no order between them.
void judge_conflicts(Proceedings& proceedings);

}  // namespace gpuassay::diagnose
