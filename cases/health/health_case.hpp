#pragma once

#include <array>

#include "fixture/trial.hpp"
#include "health/peaks.hpp"
#include "raw/driver.hpp"
#include "timing/sampling.hpp"
#include "vocabulary.hpp"

/// Defines the measurements `health/name/...`.
#define LIMIT(Base, name, ...) GPUASSAY_DEFINE(health_##name##_limit, Base, true, health, name, __VA_ARGS__)

namespace gpuassay::cases {

/// As in health.cl.
struct Tally {
  static constexpr int noted = 8;
  static constexpr int units = 1024;

  std::int32_t ended;
  std::int32_t wrong;
  std::array<std::uint32_t, noted> places;
  std::array<std::uint64_t, noted> bits;
  std::array<std::int32_t, units> ran_on;
  std::array<std::int32_t, units> wrong_on;
};

/// How many items each work-item of the memory kernels has.
inline constexpr std::size_t steps = 16;

/// The start of a `health` case's grid.
Grid health_grid(std::string rule);

/// Keeps a device busy with work that checks itself, and watches its state meanwhile.
class HealthCase : public raw::RawCase {
 public:
  explicit HealthCase(worker::Trial& trial);

  /// The most memory that it may use.
  std::size_t room() const {
    return std::min(probe_limit(), info().kind == DeviceKind::simulator ? 256 * KiB : SIZE_MAX);
  }
  /// The text of health.cl for this device.
  std::string tallies() const;
  /// Builds it between these lines.
  raw::Object build(const std::string& definitions = "", const std::string& more = "") const;
  /// The time of a launch: the device's if it keeps one, and else the host's.
  double time(const raw::Prepared& launch) const;

  /// A kernel's last argument, in which it keeps its tally.
  raw::Argument tally() const { return raw::Argument::handle(tally_); }
  /// Runs a launch of `items` work-items, all of which must end, and gives its time and its tally.
  std::pair<double, Tally> run(const raw::Prepared& launch, std::size_t items) const;
  /// The same for a launch of which no result may be wrong. Wrong results are the hardware's if they cannot be the
  /// compiler's: if most multiprocessors have none, if the same `work` was right before, if it gives another tally when
  /// it is repeated, or if at most `few` are. A kernel that names its multiprocessors must have run on all.
  double run_right(const raw::Prepared& launch, std::size_t items, std::size_t few, const std::string& work = "");

  /// Repeats a round, which gives its time, until the times are steady or `once` is set. In a burn-in it goes on for
  /// as long as the plan says. If ECC errors rise meanwhile, any failure is the hardware's.
  timing::Samples sustain(const std::function<double()>& round, bool once = false);
  /// Records such rounds of so many bytes or operations. It throws a Mismatch if the device's times cannot be true.
  void measure(protocol::Measurement work, const Peak& peak, const std::function<double()>& round);

  const timing::Monitor monitor{info()};

 private:
  raw::Object tally_ = driver().allocate(sizeof(Tally));
  std::set<std::string> right_work_;
  std::size_t units_that_ran_ = 0;
  std::map<std::string, double> state_;
};

}  // namespace gpuassay::cases
