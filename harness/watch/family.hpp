#pragma once

#include <sys/types.h>

#include <filesystem>
#include <set>
#include <string>
#include <vector>

namespace gpuassay::watch {

/// The processes that this one starts from now on, with all their descendants. It adopts those whose parents end,
/// so that none gets out of sight.
class Family {
 public:
  Family();

  /// Whether the kernel lists a process's children. If not, only the command itself is ever a member.
  static bool can_be_listed();
  /// Those that are running. It reaps the adopted that have ended. `command` is another's to reap, or 0 once it was.
  std::vector<pid_t> members(pid_t command) const;

 private:
  std::set<pid_t> earlier_children_;
};

/// A process's folder in /proc.
std::filesystem::path folder_of(pid_t process);
std::string name_of(pid_t process);

}  // namespace gpuassay::watch
