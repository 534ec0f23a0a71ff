#pragma once

#include <sys/types.h>

#include <chrono>
#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace gpuassay::watch {

/// The hooks' libraries, which may be missing.
struct Hooks {
  std::filesystem::path opencl;
  std::filesystem::path cuda;
};

/// Which loaders and drivers a command's processes have loaded. A hook that is not loaded cannot say why, so the
/// watcher looks from outside. It only samples, and can miss a process that is brief.
class Survey {
 public:
  explicit Survey(Hooks hooks) : hooks_(std::move(hooks)) {}

  /// Looks at a process and its descendants, if it is time to. That comes less often as the run goes on.
  void look(pid_t command);
  /// Why memory may have been allocated unseen, each with what to do.
  std::vector<std::string> blind_spots() const;
  /// Why no hook was loaded, as far as can be told.
  std::vector<std::string> explain_absence() const;

 private:
  using Clock = std::chrono::steady_clock;

  void look_at(const std::filesystem::path& process);

  Hooks hooks_;
  Clock::time_point started_ = Clock::now();
  Clock::time_point next_look_ = started_;
  std::set<std::string> opencl_loaders_;
  bool has_cuda_driver_ = false;
  std::set<std::string> cut_off_programs_;  ///< They had a loader or driver, but not the hooks' variables.
};

}  // namespace gpuassay::watch
