#pragma once

#include <chrono>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "ledger/ledger.hpp"
#include "watch/family.hpp"
#include "watch/mappings.hpp"

namespace gpuassay::watch {

/// Which of a command's processes use a driver without a hook. A hook that is not loaded cannot say so, so the
/// watcher looks from outside: often just after any process has opened a loader or driver, and seldom otherwise.
class Survey {
 public:
  using Clock = std::chrono::steady_clock;

  /// Make it just before the command starts.
  Survey(Hooks hooks, Ledger& ledger);

  /// Has input when a loader or driver was opened. -1 if the kernel does not tell.
  int alarm() const { return alarm_.get(); }
  /// Looks at the command's processes, if it is time to. Gives the time until the next look.
  Clock::duration look(pid_t command);
  /// Once the command has ended, follows the processes that it left for up to this long. Names those that remain.
  std::set<std::string> see_out(Clock::duration patience);

  const std::set<Api>& apis() const { return apis_; }
  /// Why memory may have been allocated unseen, each with what to do.
  std::vector<std::string> blind_spots() const;
  /// Why no hook was loaded, as far as can be told.
  std::vector<std::string> explain_absence() const;

 private:
  /// A process that had an API but not its hook. That is also so for a moment in one that is about to load it.
  struct Unhooked {
    std::string program;
    bool lacks_variables = false;
  };

  void listen_for(const std::string& file) const;
  bool has_alarm_rung() const;
  void look_at(pid_t process);
  void take_announcements();

  Hooks hooks_;
  Ledger& ledger_;
  ino_t ledger_inode_ = 0;
  Family family_;
  support::Descriptor alarm_;
  Clock::time_point last_alarm_ = Clock::now();
  Clock::time_point next_look_ = last_alarm_;
  Clock::time_point rested_ = last_alarm_;  ///< No look comes before this, so that looks cannot take a whole core.
  std::set<std::string> libraries_;
  std::set<std::string> opencl_loaders_;
  std::set<Api> apis_;
  bool has_cuda_driver_ = false;
  std::map<std::pair<pid_t, Api>, Unhooked> unhooked_;
  std::map<pid_t, std::string> unreadable_;  ///< With their programs.
  std::set<pid_t> announced_;
};

/// An installed OpenCL loader that has layers, if a program might get one that has none.
std::optional<std::string> find_better_loader();
bool has_cuda_driver();

}  // namespace gpuassay::watch
