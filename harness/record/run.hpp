#pragma once

// The record of a run: plain values, which every writer and reader of reports uses.

#include "record/protocol.hpp"

namespace gpuassay::record {

class JsonValue;

/// The binding of the C++ cases.
inline constexpr const char* own_binding = "cpp";
/// Stands for the device in a result that is about a binding alone.
inline constexpr const char* no_device = "host";

struct Header {
  std::string seed = {};     ///< In decimal.
  std::string started = {};  ///< In UTC: "2026-03-01T02:00:00Z".
  double seconds = 0;
  std::string host = {};
  std::string version = {};  ///< Of gpuassay.
  std::string commit = {};   ///< Of what is under test, if the user named it.
  std::string shard = {};
  std::vector<std::string> libraries = {};           ///< The loaders and compilers in use.
  std::map<std::string, std::string> bindings = {};  ///< Each with its version.
  bool complete = true;
  std::string tier = {};
  std::optional<std::size_t> memory_budget = {};
  std::optional<std::int64_t> size = {};
  /// The options that chose the cases and devices. Two runs with equal text here asked for the same ones.
  std::string selection = {};
  std::size_t left_out = 0;        ///< How many of the suites' cases were not chosen.
  double repeat_seconds = 0;       ///< How long --for went on after the first pass.
  std::size_t repeated_cases = 0;  ///< How many cases ran in that time. Only failures among them are results.
  std::size_t new_programs = 0;    ///< How many of those were generated programs.
  std::size_t new_sequences = 0;   ///< How many were generated sequences of calls.
  std::size_t driver_calls = 0;    ///< That those made which passed.
  /// For `diagnose`: the user's command, and what of it was and was not recorded or judged.
  std::string command = {};
  std::vector<std::string> notes = {};
};

/// Where something was run.
struct Place {
  std::string device = {};  ///< An id. One that the run does not list is of a driver that broke while it was listed.
  std::string binding = own_binding;
};

struct Result : Place, protocol::Result {
  std::size_t needs_bytes = 0;
  bool exclusive = false;
  std::string log = {};     ///< The file that holds `output`, from the report's folder.
  std::string output = {};  ///< What its worker printed.
  Layer layer = Layer::runtime;
  std::string topic = {};  ///< This and the next are not kept in reports.
  bool is_users = false;
};

/// Its `binding` is whoever did the work, which may be a peer.
struct Measurement : Place, protocol::Measurement {
  std::string beside = {};  ///< For a peer, the binding that it is compared with.
  bool is_users = false;    ///< Its benchmark does not come with gpuassay.
  /// For such a one, the rates that the device was measured to reach: "memory" in bytes a second, and "float32" or
  /// "float64" in FLOP a second.
  std::map<std::string, double> limits = {};
  std::string bound_by = {};  ///< The limit to which it comes closest.
  double fraction_of_limit = 0;
  double reached = 0;           ///< For a limit: a higher rate that the same work had elsewhere in the run.
  std::string reached_by = {};  ///< That measurement's name.
  Layer layer = Layer::runtime;
  Control control = Control::none;  ///< Its case's. This and the next are not kept in reports.
  std::size_t result = 0;           ///< Its case's, as an index of the run's.
};

struct Headroom : Place, protocol::Headroom {};

struct Reading : protocol::Reading {
  std::string device = {};
};

enum class Blame : std::uint8_t { unknown, driver, binding, program, environment, hardware };

std::string_view to_string(Blame blame);

/// One cause, and the failures that it accounts for.
struct Finding {
  std::string cause = {};
  Blame blame = Blame::unknown;
  std::vector<std::string> evidence = {};
  std::string culprit = {};  ///< The part of the driver's stack that is blamed, if it is not the driver itself.
  std::string like = {};     ///< A listed defect that it resembles.
  std::string advice = {};
  std::string rerun = {};
  /// Indices of the run's results. The first is the one to look at: the root of the others, or the smallest.
  std::vector<std::size_t> results = {};
  std::vector<std::string> cases = {};  ///< Those of its results, once each, as are the two below.
  std::vector<std::string> devices = {};
  std::vector<std::string> bindings = {};

  // What a report to the makers of the driver or the binding needs. Each is of the first result.
  std::string rule = {};    ///< What was promised.
  std::string call = {};    ///< The driver call that failed, or was running.
  std::string source = {};  ///< Of the last program that the case built.
  std::string build_log = {};
  std::string traceback = {};                                ///< Python's.
  std::string reproducer = {};                               ///< A file, from the report's folder.
  std::map<std::string, std::string> reproducer_files = {};  ///< That file and those beside it, by such paths.
  bool is_warning = false;                                   ///< Its results passed, and it does not fail the run.
};

/// A listed defect of the stack under test that gives wrong results.
struct ListedDefect : Place {
  std::string reason = {};
  bool seen = false;          ///< A case of this run showed it. Otherwise none of its cases ran.
  std::string fixed_in = {};  ///< Such as "pocl 7.1", if a version is known to fix it.
};

struct Run : Header {
  std::vector<protocol::DeviceRecord> devices = {};
  std::vector<Result> results = {};
  std::vector<Measurement> measurements = {};
  std::vector<Headroom> headroom = {};
  std::vector<Finding> findings = {};
  std::vector<ListedDefect> wrong_results = {};
  std::vector<Reading> readings = {};

  /// Adds a finding, and fills in its cases, devices and bindings from its results.
  void add(Finding finding);
  /// Adds a reading. Once there are very many, neighbours are merged into the worse of each of their figures.
  void add(const std::string& device, const protocol::Reading& reading);
  /// The device with this id. For a driver that broke while it was listed, all that is known of it.
  protocol::DeviceRecord device(const std::string& id) const;
};

/// With `only_known`, no case passed, and those that ran showed listed defects.
enum class Verdict : std::uint8_t { passed, failed, incomplete, nothing_checked, only_known };

/// Whether any case was tried on a device.
bool checked_anything(const Run& run);
Verdict verdict_of(const Run& run);
/// What a reader must know beside the verdict, such as "most cases were unsupported".
std::vector<std::string> caveats_of(const Run& run);

/// Where a result's output goes, from the report's folder.
std::string log_path(const Result& result);
/// The same for its reproducer.
std::string reproducer_path(const Result& result);

/// The text of report.json.
std::string format_json(const Run& run);
/// One entry of its `results`, as a line.
std::string format_json(const Result& result);
/// Its `devices`.
std::string format_json(const std::vector<protocol::DeviceRecord>& devices);
/// Reads report.json, or throws BadInput.
Run read_json(const JsonValue& document);

}  // namespace gpuassay::record
