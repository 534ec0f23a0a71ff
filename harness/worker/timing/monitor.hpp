#pragma once

#include <map>
#include <optional>
#include <string>

#include "gpuassay/device.hpp"
#include "gpuassay/error.hpp"

namespace gpuassay::timing {

/// Too few of a benchmark's samples were taken at full clock.
class Throttled : public Unsupported {
 public:
  using Unsupported::Unsupported;
};

struct Build {
  unsigned clock_mhz = 0;
  unsigned cores = 0;
  unsigned memory_clock_mhz = 0;
  unsigned bus_bits = 0;
  unsigned link_generation = 0;  ///< The best that the card and its slot allow, as is the width.
  unsigned link_width = 0;
};

/// Reads an NVIDIA card's state through NVML, and never changes it. For any other device it knows nothing.
class Monitor {
 public:
  explicit Monitor(const DeviceInfo& device);

  /// Whether heat or power holds the clock under three quarters of its highest now. The cap of power that the
  /// card was built for does not count.
  bool is_throttled() const;
  /// Those of clock_mhz, highest_clock_mhz, memory_clock_mhz, celsius and watts that can be read.
  std::map<std::string, double> conditions() const;
  /// Those, and for a burn-in: slowed_by_heat, slowed_by_power and at_power_cap (0 or 1), ecc_corrected and
  /// ecc_uncorrected (since the driver was loaded), link_generation and link_width.
  std::map<std::string, double> state() const;
  /// What the card is made of. A figure is 0 if it cannot be read, or is not this device's alone.
  Build build() const;
  /// How many programs compute on the card, this one included.
  unsigned programs() const;
  /// The memory that no program holds. Asking makes no context, so it works on a card that is full.
  std::optional<std::size_t> free_bytes() const;

 private:
  /// Why the clock is under three quarters of its highest, if it is.
  struct Slowdown {
    unsigned long long reasons = 0;  ///< NVML's, without the card's normal cap of power.
    bool is_at_normal_cap = false;
  };

  Slowdown slowdown() const;
  bool has_lowered_cap() const;

  void* card_ = nullptr;
  unsigned highest_clock_ = 0;
  bool owns_memory_ = false;  ///< Neither a MIG instance nor a GPU that shares the host's does.
};

}  // namespace gpuassay::timing
