#include "watch/family.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <sstream>

#include "support/files.hpp"

namespace gpuassay::watch {
namespace {

namespace fs = std::filesystem;

std::set<pid_t> children_of(const fs::path& process) {
  std::set<pid_t> children;
  std::error_code error;
  for (fs::directory_iterator thread(process / "task", error), end; !error && thread != end; thread.increment(error)) {
    std::istringstream listed(support::read_file(thread->path() / "children").value_or(""));
    for (pid_t child = 0; listed >> child;) {
      children.insert(child);
    }
  }
  return children;
}

}  // namespace

fs::path folder_of(pid_t process) {
  return fs::path("/proc") / std::to_string(process);
}

std::string name_of(pid_t process) {
  const std::string line = support::read_file(folder_of(process) / "comm").value_or("a process");
  return line.substr(0, line.find('\n'));
}

Family::Family() : earlier_children_(children_of("/proc/self")) {
  prctl(PR_SET_CHILD_SUBREAPER, 1);
}

bool Family::can_be_listed() {
  return support::read_file("/proc/thread-self/children").has_value();
}

std::vector<pid_t> Family::members(pid_t command) const {
  std::vector<pid_t> members;
  // One that has just ended may have left children to this process since the list was read.
  for (bool has_reaped = true; has_reaped;) {
    has_reaped = false;
    members.assign(command != 0 ? 1 : 0, command);
    for (const pid_t child : children_of("/proc/self")) {
      if (child == command || earlier_children_.contains(child)) continue;
      has_reaped = waitpid(child, nullptr, WNOHANG) == child || has_reaped;
      members.push_back(child);
    }
  }
  for (std::size_t index = 0; index < members.size(); ++index) {
    const std::set<pid_t> children = children_of(folder_of(members[index]));
    members.insert(members.end(), children.begin(), children.end());
  }
  return members;
}

}  // namespace gpuassay::watch
