#pragma once

// What workers and the supervisor say to each other. docs/formats.md describes the JSON.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "gpuassay/facts.hpp"

namespace gpuassay::protocol {

inline constexpr int version = 1;
inline constexpr std::string_view worker_flag = "--gpuassay-worker";
inline constexpr int record_descriptor = 3;

enum class Status : std::uint8_t { pass, fail, crash, timeout, flaky, unsupported, no_room, known, fixed, not_run };
inline constexpr int status_count = 10;

/// How a case went wrong. Failures with different symptoms are not taken to have one cause.
enum class Symptom : std::uint8_t { none, wrong_data, error, leak, bad_access, crash, crash_at_exit, hang };

/// What kept a case from its work, though nothing need be wrong with the stack.
enum class Obstacle : std::uint8_t { none, no_memory, no_device, watchdog, throttled };

enum class Tier : std::uint8_t { quick, full };

enum class Kind : std::uint8_t { other, gpu, cpu, simulator };

std::string_view to_string(Status status);
std::string_view to_string(Symptom symptom);
std::string_view to_string(Obstacle obstacle);
std::string_view to_string(Tier tier);
/// The status that `to_string` spells so, if there is one.
std::optional<Status> status_named(std::string_view word);
std::optional<Symptom> symptom_named(std::string_view word);

/// Whether the case ran and was right.
inline bool is_success(Status status) {
  return status == Status::pass || status == Status::fixed;
}

/// Whether the status makes a run fail.
inline bool is_failure(Status status) {
  return status == Status::fail || status == Status::crash || status == Status::timeout || status == Status::flaky;
}

/// Whether the case ran to a verdict.
inline bool was_checked(Status status) {
  return is_success(status) || is_failure(status) || status == Status::known;
}

/// Whether the case was passed over for something that the device or the binding lacks.
inline bool is_skip(Status status) {
  return status == Status::unsupported || status == Status::no_room;
}

/// The first part of a case's name.
inline std::string group_of(const std::string& name) {
  return name.substr(0, name.find('/'));
}

/// The group and the next part of a name: the topic of a measurement, and of a case that declares none.
inline std::string usual_topic(const std::string& name) {
  return name.substr(0, name.find('/', name.find('/') + 1));
}

using Axes = std::map<std::string, std::vector<std::string>>;

struct Request {
  int protocol = version;
  std::string command = {};  ///< "devices", "list", "run", "reduce", or for Python "import" and "libraries".
  std::string api = {};      ///< For "devices": the API to search.
  std::string library = {};  ///< For "devices": the driver that should have been found.
  std::string device = {};
  std::vector<std::string> cases = {};
  std::uint64_t seed = 0;
  Tier tier = Tier::quick;
  std::optional<std::size_t> memory_budget = {};
  std::optional<std::int64_t> size = {};       ///< Replaces each case's `n`.
  std::optional<std::size_t> free_bytes = {};  ///< Set if other programs hold much of the device's memory.
  bool varies = false;                         ///< Cases that have fixed inputs are to take them from the seed too.
  double load_seconds = 0;     ///< How long each `health` case is to keep the device busy, beyond what it needs.
  bool is_pooled = false;      ///< Other processes time these benchmarks too, so each needs fewer samples.
  Axes axes = {};              ///< The values that are to replace the grids' own.
  bool unoptimised = false;    ///< Kernel checks are to be built without optimisation.
  std::string candidate = {};  ///< The folder of a reduction. A case that is run is to try what that holds.
  std::string focus = {};      ///< The example of the Miss that a reduction is to show, if not just any.
  std::vector<std::string> avoid = {};  ///< The moves that generated sequences are to leave out, each as its words.
  double turn_seconds = 0;  ///< If set, a benchmark samples in turns of this length, each when it is told to.
};

struct Hello {
  int protocol = version;
  std::string binding = "cpp";
  std::string binding_version = {};
};

struct DeviceRecord {
  std::string id = {};
  std::string name = {};
  std::string api = {};
  std::string driver = {};
  std::string driver_name = {};
  std::string driver_version = {};
  std::string architecture = {};
  std::string hardware = {};
  Kind kind = Kind::other;
  std::size_t memory_bytes = 0;
  std::size_t max_allocation_bytes = 0;
  bool shares_host_memory = false;
  bool float64 = false;
  std::vector<std::string> quirks = {};
  std::optional<std::size_t> free_bytes = {};  ///< When it was listed, where the driver can tell.
  bool embedded_profile = false;
  bool builds_kernels = true;
  std::string compiler_version = {};

  bool is_gpu() const { return kind == Kind::gpu; }
  bool is_simulator() const { return kind == Kind::simulator; }
  /// The memory that a run can count on.
  std::size_t room() const { return std::min(memory_bytes, free_bytes.value_or(memory_bytes)); }
  /// Such as "NVRTC 13.0", or nothing where the compiler is a part of the driver.
  std::string own_compiler() const {
    return api == "cuda" && !compiler_version.empty() ? "NVRTC " + compiler_version : "";
  }
  /// Whether other programs held a notable part of its memory.
  bool is_shared() const { return room() < memory_bytes - memory_bytes / 20; }
};

/// Something that hides a device, or keeps a binding from loading.
struct Problem {
  std::string cause = {};
  std::string advice = {};
  std::string kind = {};  ///< For a binding: "unknown-binding", "not-installed" or "broken".
};

/// A loader or compiler that is in use.
struct Library {
  std::string description = {};
  std::string name = {};  ///< For a binding's: "NVRTC" or "CUDA runtime".
  std::string version = {};
};

struct CaseInfo {
  std::string name = {};
  std::map<std::string, std::string> parameters = {};
  Tier tier = Tier::quick;
  std::size_t needs_bytes = 0;
  bool exclusive = false;                  ///< Nothing else may use the device meanwhile.
  bool own_process = false;                ///< Judged also by how its worker exits.
  std::string api = {};                    ///< If set, it applies only to devices of that API.
  std::string measures = {};               ///< For a benchmark, its measurement's name.
  std::vector<std::string> explains = {};  ///< For a raw driver case, the cases that rest on what it checks.
  int rank = 0;                            ///< For a raw driver case: the lower, the more basic its calls.
  std::string peer = {};                   ///< For a benchmark, the other library that does the work.
  std::string rule = {};                   ///< What a specification promises, and where.
  std::vector<std::string> note_on = {};   ///< The APIs that promise less than it asks. There a failure is a note.
  bool shares_program = false;  ///< It is a kernel check, and is built with the others that its worker is given.
  bool is_numbered = false;     ///< Its name ends in a number, and there is a case like it for every other.
  Layer layer = Layer::runtime;
  std::string topic = usual_topic(name);  ///< Its name without its parameters.
  Control control = Control::none;
  bool has_fixed_inputs = false;  ///< This and the next are as in a Grid.
  bool chooses_code = false;
  bool is_reducible = false;  ///< Its worker has steps that make its failure smaller.

  /// Whether it is a sequence of driver calls. Other cases that can be reduced are kernels.
  bool is_sequence() const { return is_reducible && layer == Layer::driver; }
};

/// The case of this name, if it is `known` with another number.
std::optional<CaseInfo> renumbered(const CaseInfo& known, const std::string& name);

struct Begin {
  std::string name = {};
};

/// Wrong elements that have the same traits. docs/known-defects.md lists the traits and the figures.
struct Miss {
  std::map<std::string, std::string> traits = {};  ///< Such as "expected": "negative zero".
  std::map<std::string, double> least = {};        ///< Of each figure, such as "ulps", over these elements.
  std::map<std::string, double> most = {};
  std::size_t count = 0;
  std::string example = {};  ///< The worst of them, in words.

  bool operator==(const Miss&) const = default;
};

/// What diagnosis needs to know of a failure. A field is empty where it does not apply, or is not known.
struct Fault {
  std::string call = {};           ///< The driver call that failed, or was running when the worker died or hung.
  std::string driver_status = {};  ///< What that call gave, such as "CL_INVALID_BINARY".
  std::string exception = {};      ///< The type of what the case threw.
  std::string signal = {};         ///< What killed the worker, such as "SIGSEGV".
  int exit_status = 0;             ///< With which the worker exited when it should not have.
  Obstacle obstacle = Obstacle::none;
  double largest_error = 0;       ///< Of wrong floats: relative to the expected value, or to 1 if that is less.
  std::string hardware = {};      ///< What shows that the device itself is at fault, if anything does.
  std::string program = {};       ///< What shows that the user's own kernel or case is, if anything does.
  std::vector<Miss> misses = {};  ///< Every wrong element is in one. They are not kept in reports.
};

inline constexpr const char* note_opening = "no specification promises this, so it is only a note: ";

struct Result {
  std::string name = {};
  Status status = Status::not_run;
  Symptom symptom = Symptom::none;
  std::string message = {};
  double seconds = 0;
  std::size_t peak_bytes = 0;
  std::size_t leaked_bytes = 0;
  std::string digest = {};  ///< Of the exact results that were checked, which every binding must share.
  Fault fault = {};
  std::string note = {};         ///< For a pass: how it fell short of something that no specification promises.
  std::string shape = {};        ///< For a generated program that failed: what it is made of when it has been reduced.
  std::size_t driver_calls = 0;  ///< For a sequence of calls that passed: how many it made.
};

/// The unit of floating-point operations. A multiply-add is two.
inline constexpr const char* flop_unit = "FLOP";

struct Measurement {
  std::string name = {};
  std::string peer = {};  ///< Set if another library did the work.
  std::string clock = {};
  std::size_t bytes = 0;
  double seconds = 0;  ///< The median of the samples.
  double seconds_low = 0;
  double seconds_high = 0;
  double bytes_per_second = 0;
  double fraction_of_copy = 0;
  std::vector<double> samples = {};
  std::string mode = {};  ///< "cold": one run a sample, after a flush of the cache. "hot": runs back to back.
  std::size_t peak_bytes = 0;
  std::size_t throttled_samples = 0;              ///< Taken at a lowered clock, and so left out of `samples`.
  std::map<std::string, double> conditions = {};  ///< The device's clocks, temperature and power, where known.
  std::map<std::string, double> counts = {};      ///< What one run does beside moving bytes, by unit, such as FLOP.
  double peak = 0;                                ///< The highest `rate` that the hardware allows.
  double fraction_of_peak = 0;
  std::string peak_from = {};             ///< The device's figures that give the peak.
  std::vector<std::string> axes = {};     ///< The names of its parameters, in their order.
  std::vector<std::string> choices = {};  ///< Their values.
  std::vector<double> turns = {};         ///< The median of each turn, or 0 for one whose samples were all dropped.
  Traffic traffic = Traffic::none;
  std::size_t method = 0;  ///< It rises when the same name comes to be measured otherwise, and so starts a new series.

  /// The first of its counts a second, or else its bytes.
  double rate() const { return !counts.empty() && seconds > 0 ? counts.begin()->second / seconds : bytes_per_second; }
  /// The value of a parameter, or nothing.
  std::string choice(std::string_view axis) const {
    for (std::size_t place = 0; place < axes.size() && place < choices.size(); ++place) {
      if (axes[place] == axis) return choices[place];
    }
    return "";
  }
  /// Sets the rates that follow from `seconds`.
  void derive_rates() {
    bytes_per_second = seconds > 0 ? static_cast<double>(bytes) / seconds : 0;
    fraction_of_peak = peak > 0 ? rate() / peak : 0;
  }
};

/// A device's state under load.
struct Reading {
  double time = 0;  ///< In seconds since 1970.
  std::map<std::string, double> state = {};
};

struct Headroom {
  std::string name = {};
  std::size_t reported_bytes = 0;
  std::size_t usable_bytes = 0;
  std::string limited_by = {};
};

/// Asks that a worker try what the folder of a reduction holds.
struct Candidate {
  /// Set if it is only a step towards a smaller form, which may go untried once time is up. It is equal for equal ones.
  std::string key = {};
};

/// Whether a candidate fails as its case did.
enum class Answer : std::uint8_t { other, same };

inline constexpr std::array<std::string_view, 2> answer_words{"other", "same"};

/// The smallest form of a failure, which the folder of its reduction holds in the end.
struct Reduction {
  std::string reproducer = {};         ///< The name of a file there, as are the next.
  std::vector<std::string> data = {};  ///< What must lie beside the reproducer.
  std::string message = {};
  std::string source = {};
  std::vector<std::string> evidence = {};
  std::string shape = {};
};

/// Says that a benchmark is ready for a turn, and waits to be given one.
struct Turn {};

/// The answers to that: take one, or finish the measurement.
inline constexpr std::string_view take_turn = "turn";
inline constexpr std::string_view end_turns = "enough";

struct End {};

using Record = std::variant<Hello, DeviceRecord, Problem, Library, CaseInfo, Begin, Result, Measurement, Headroom, End,
                            Reduction, Reading, Candidate, Turn>;

/// One line of JSON, without its line end.
std::string encode(const Record& record);
std::string encode(const Request& request);

/// None for a kind of record that this version does not know. Throws std::runtime_error for a malformed line.
/// Text in the record is valid UTF-8 without control characters, whatever was sent.
std::optional<Record> decode_record(std::string_view line);
Request decode_request(std::string_view line);

}  // namespace gpuassay::protocol
