#pragma once

// One run of a user's program, and what the hooks noted of it.

#include "diagnose/commands.hpp"
#include "replay/replayer.hpp"
#include "watch/execution.hpp"

namespace gpuassay::diagnose {

using namespace recording;

class Recorded {
 public:
  /// Runs the command to its end, with the spool on this folder's disk. `look` is called now and then meanwhile.
  /// Afterwards this process has the variables that set up the command's drivers, and makes files for its owner alone.
  Recorded(const Options& options, const std::filesystem::path& folder,
           const std::function<void(Recorded&)>& look = {});

  bool has_passed() const { return execution.ending.is_success() && !was_stopped; }
  /// For the experiments. Those on a GPU need no simulator, and so less.
  double seconds_allowed(const Options& options) const {
    return options.most_seconds.value_or(execution.totals().hooked[0] ? 100 : 50);
  }
  /// Such as "exited with status 1".
  std::string describe_ending() const;
  bool used_driver() const { return execution.totals().hooked[0] || execution.totals().hooked[1]; }

  /// Its source, if it is a binary that an OpenCL driver gave in this run.
  const Code& code_of(const Kernel& kernel) const;
  /// What a driver or NVRTC made it of in this run, or null.
  const Code* source_of(const Code& code) const;
  /// The name of its function, for people to read.
  std::string function_of(Key kernel) const;
  /// The name of its function, with a number after it if kernels of other programs had that name first.
  const std::string& label_of(Key kernel);
  /// Such as "scale/16".
  std::string name_of(const Capture& capture) {
    return label_of(capture.kernel) + "/" + std::to_string(capture.number);
  }

  bool has(const Capture& capture, Flag flag) const;
  /// With the recorded results if it has them. Its buffers are of plain words, and are named by their places.
  /// Throws std::runtime_error, which says why it cannot be replayed.
  launch::Launch launch_of(const Capture& capture) const;

  Board board;
  watch::Execution execution;
  bool was_stopped = false;  ///< By --timeout or by the user.
  std::map<Key, Code> codes;
  std::map<Key, Key> origins;  ///< The code of each binary.
  std::map<Key, Kernel> kernels;
  std::vector<Setting> settings;
  std::vector<Capture> captures;
  std::vector<Omission> omissions;
  std::vector<Failure> failures;
  std::vector<Conflict> conflicts;
  std::vector<Download> downloads;

 private:
  void take(Entry entry);
  void read_surroundings(const std::vector<pid_t>& processes);

  std::optional<double> timed_out_after_;
  Surroundings surroundings_;
  std::map<Key, std::string> labels_;
  std::map<std::string, std::size_t> namesakes_;
};

/// Adds a line for each thing that the hooks could not see or keep.
void describe_omissions(Recorded& recorded, std::vector<std::string>& notes);
/// Why no driver call was seen.
std::vector<std::string> describe_absence(const Recorded& recorded);

/// The launch as its file may have it: an image that is only read expects nothing.
launch::Launch as_file(launch::Launch launch);

/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);

/// Null if no worker lists it.
const replay::Target* find_target(const replay::Panel& panel, const DeviceName& device);

}  // namespace gpuassay::diagnose
