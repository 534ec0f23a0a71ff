#pragma once

// What the host's clock allows of a time that a device gives. Other work on the host or the device can only widen
// these bounds, so it never makes a true time look false.

#include <string>

namespace gpuassay::timing {

/// Two readings of the host's clock, between which something happened.
struct Window {
  double opens = 0;
  double closes = 0;
};

struct Bounds {
  double least = 0;
  double most = 0;

  /// Of the time from something in one window to something in a later one.
  static Bounds between(const Window& first, const Window& second) {
    return {second.opens - first.closes, second.closes - first.opens};
  }

  /// Whether the time is within them, give or take the drift between two clocks and `slack` seconds.
  bool admit(double seconds, double slack) const;
  /// Throws a Mismatch, which says that the device gave this time for `what`.
  [[noreturn]] void refuse(double seconds, const std::string& what) const;
};

}  // namespace gpuassay::timing
