#pragma once

// What a history says about its latest runs: what is new, what is still wrong, and what did not come back.

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "history/archive.hpp"
#include "history/steps.hpp"

namespace gpuassay::history {

/// For how many of its host's nights a device that has gone stays listed. Nights whose work was lost do not count.
inline constexpr std::size_t nights_until_retired = 7;

enum class Metric : std::uint8_t { time, memory };

/// A step in one series.
struct Change {
  enum class State : std::uint8_t { open, inconclusive, suspected, acknowledged, recovered, improved, peer };

  const StoredDevice* device = nullptr;
  const Item* item = nullptr;
  Metric metric = Metric::time;
  double before = 0;
  double after = 0;
  const DeviceRun* last_good = nullptr;
  const DeviceRun* first_bad = nullptr;
  State state = State::open;
  bool is_new = false;      ///< The runs under review confirmed it.
  bool is_current = false;  ///< They have a value of its series.
  std::string note = {};    ///< Of its acknowledgement.

  /// Whether it makes the runs under review inconclusive.
  bool is_in_doubt() const { return state == State::inconclusive && is_current; }
  /// Whether `bisect` can look for its commit.
  bool is_worse() const { return after > before && state != State::peer; }
  bool needs_attention() const {
    return state == State::open || state == State::inconclusive || state == State::suspected;
  }
};

std::string_view to_string(Change::State state);

/// A case that failed in the runs under review, or whose listed defect came back there.
struct Failure {
  const StoredDevice* device = nullptr;
  const Item* item = nullptr;
  protocol::Status status = protocol::Status::fail;
  const DeviceRun* last_good = nullptr;  ///< None if it never did better.
  const DeviceRun* first_bad = nullptr;
  const DeviceRun* latest = nullptr;
  bool is_new = false;
  bool passed_since = false;
  bool was_flaky = false;  ///< It is new because it has lasted.

  /// Whether `bisect` can look for its commit. It does not follow lost coverage.
  bool is_worse() const { return was_checked(status) && !passed_since; }
};

/// A failure's or a loss's status, for people to read.
inline std::string_view describe_status(const Failure& failure) {
  return failure.status == protocol::Status::not_run ? "absent" : to_string(failure.status);
}

/// What a failure's status does not say by itself.
inline std::string_view remark_on(const Failure& failure) {
  if (failure.status == protocol::Status::known) return "its listed defect was fixed, and is back";
  return failure.was_flaky ? "it was flaky before, and keeps failing" : "";
}

/// A case that comes and goes.
struct Flaky {
  const StoredDevice* device = nullptr;
  const Item* item = nullptr;
  std::vector<protocol::Status> recent = {};
  std::size_t failures = 0;  ///< Among those.
  const DeviceRun* last_failure = nullptr;
};

/// Work that has no whole result.
struct Absence {
  std::string host = {};
  const StoredDevice* device = nullptr;  ///< If it is one device of the host.
  std::string reason = {};
  bool is_new = true;
};

/// A device on which other work disturbed most of the timings under review.
struct BusyDevice {
  const StoredDevice* device = nullptr;
  std::size_t disturbed = 0;
  std::size_t timings = 0;
  double load = 0;  ///< The median of those that were disturbed.
};

/// As a sentence without its stop.
std::string describe(const BusyDevice& busy);

/// The steps of one series of a timeline.
struct SeriesFits {
  Fit time;
  Fit memory;
};

class Review {
 public:
  /// Sees each device's timeline with the fits of its series, while they are in memory.
  using Observer = std::function<void(const Timeline&, const std::vector<SeriesFits>&)>;

  /// `fresh` has the ids of the runs under review. The records point into the archive.
  Review(const Archive& archive, std::set<std::int64_t> fresh, double threshold, const Observer& observe = {});

  bool is_fresh(const DeviceRun& device_run) const { return fresh_.contains(device_run.run->id); }
  bool has_news() const;
  std::size_t count(Change::State state) const;

  std::vector<Change> changes;  ///< The latest first, and of those the worst.
  std::vector<Failure> failures;
  std::vector<Failure> recoveries;  ///< Cases that ceased to fail.
  std::vector<Failure> losses;      ///< Cases that are no longer checked. One that has gone is `not_run`.
  std::vector<Flaky> flaky;
  std::vector<Absence> absences;
  std::vector<BusyDevice> busy_devices;

 private:
  Fit review_points(const StoredDevice& device, const Item& item, Metric metric, const Points& points);
  bool was_known(const StoredDevice& device, const Points& points, const Step& step) const;
  bool is_explained(const Points& points, std::size_t count, const Fit& fit, const Step& step) const;
  void review_statuses(const StoredDevice& device, const Series& series);
  void find_losses(const StoredDevice& device, const Timeline& timeline);
  void find_imported_losses(const StoredDevice& device, const Timeline& timeline);
  void review_loads(const StoredDevice& device, const Timeline& timeline);
  void find_absences(const Archive& archive);

  std::set<std::int64_t> fresh_;
  double threshold_;
};

/// The device runs in which a case's listed defect came back.
std::vector<const DeviceRun*> find_relapses(const StoredDevice& device, const Series& series);

/// The ids of the runs of the latest night.
std::set<std::int64_t> last_night(const Archive& archive);

/// The changes that are open, inconclusive or suspected, or else `all`, grouped by the run in which they came.
std::string format_changes(const Review& review, bool all, bool colour);
/// What is new, and a count of what is not.
std::string format_news(const Review& review, bool colour);

}  // namespace gpuassay::history
