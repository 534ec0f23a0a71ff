#pragma once

// A history read into plain records. The bulk of it is read one device at a time.

#include <array>
#include <map>
#include <string>
#include <vector>

#include "history/loaded_run.hpp"
#include "history/sqlite.hpp"

namespace gpuassay::history {

/// Facts that `nightly` adds, which say nothing of what was tested: the options with which `bisect` runs the same
/// suites, as a shell needs them; and that a run only measured some times again.
inline constexpr const char* bisect_fact = "options for bisect";
inline constexpr const char* repeat_fact = "measured again";

struct StoredRun {
  std::int64_t id = 0;
  std::string host = {};
  std::string started = {};
  std::string night = {};
  std::string shard = {};
  bool complete = true;
  std::string missing = {};
  Facts facts = {};
};

/// A run's use of a device.
struct DeviceRun {
  std::int64_t id = 0;
  const StoredRun* run = nullptr;
  std::string label = {};  ///< The device's id in that run.
  std::string name = {};
  std::string driver = {};
};

struct Item {
  std::int64_t id = 0;
  std::string binding = {};
  std::string name = {};
  bool is_peer = false;
};

struct Acknowledgement {
  std::string series = {};   ///< A name or a shell pattern.
  std::string binding = {};  ///< Empty for all.
  std::string through = {};
  std::string note = {};

  bool is_about(const Item& item) const;
};

struct StoredDevice {
  std::int64_t id = 0;
  std::string host = {};
  bool is_stand_in = false;                 ///< For the devices of a driver that could not be listed.
  bool is_imported = false;                 ///< Its runs come only from `history add`.
  std::vector<DeviceRun> device_runs = {};  ///< The oldest first. There is at least one.
  std::vector<Acknowledgement> acknowledgements = {};

  const DeviceRun& latest() const { return device_runs.back(); }
  /// "node1 cuda:0".
  std::string title() const { return host + " " + latest().label; }
  /// Whether the text is part of its id or its name, in any letter case.
  bool is_called(const std::string& part) const;
};

/// Values of one kind, and the places of their device runs in the device's.
struct Points {
  std::vector<std::uint32_t> device_runs = {};
  std::vector<double> values = {};
  std::vector<double> loads = {};  ///< For times, the share of the cores that other work had during each.
  std::size_t method = 0;          ///< By which the last was measured.
  std::size_t restart = 0;         ///< The place of the first since that changed. Earlier ones are not compared.
};

/// All that is known of one item on one device, the oldest first.
struct Series {
  const Item* item = nullptr;
  Points times = {};
  std::vector<std::array<float, 2>> intervals = {};  ///< For each time, as ratios to it.
  double bytes_per_second = 0;                       ///< The latest.
  double fraction_of_copy = 0;
  double fraction_of_peak = 0;
  double fraction_of_link = 0;
  std::string details = {};  ///< As JSON, for a user's benchmark.
  Points peaks = {};
  std::vector<std::uint32_t> status_device_runs = {};
  std::vector<protocol::Status> statuses = {};
};

struct Timeline {
  const StoredDevice* device = nullptr;
  std::vector<Series> series = {};                                    ///< By name, then binding.
  std::vector<std::array<int, protocol::status_count>> tallies = {};  ///< For each device run, by status.
};

/// A view of a history that stays as it is while this lives. Writers wait meanwhile.
class Archive {
 public:
  explicit Archive(Database& database, Transaction::Access access = Transaction::Access::read);

  Database& database() const { return database_; }
  /// Keeps what was written through `database()`.
  void commit() { transaction_.commit(); }

  /// The oldest first.
  const std::vector<StoredRun>& runs() const { return runs_; }
  /// By host.
  const std::vector<StoredDevice>& devices() const { return devices_; }
  Timeline timeline(const StoredDevice& device) const;

 private:
  Database& database_;
  Transaction transaction_;
  std::vector<StoredRun> runs_;
  std::vector<StoredDevice> devices_;
  std::map<std::int64_t, Item> items_;
};

/// What changed in the commit, the libraries and the driver from one device run to another.
std::vector<Difference> differences(const DeviceRun& before, const DeviceRun& after);

}  // namespace gpuassay::history
