// It stands apart from host.cpp so that the Python harness can load it without fmt.

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <optional>

#include "support/host.hpp"

namespace gpuassay::support {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t unlimited = std::numeric_limits<std::size_t>::max();

// The number after `label` in a file of words, or with no label its first word.
std::optional<std::size_t> read_number(const fs::path& file, const std::string& label = "") {
  std::ifstream stream(file);
  for (std::string word; word != label && stream >> word;) {
  }
  std::size_t number = 0;
  return stream >> number ? std::optional(number) : std::nullopt;
}

std::size_t room_under(std::optional<std::size_t> limit, std::size_t used) {
  return limit ? *limit - std::min(*limit, used) : unlimited;
}

std::size_t room_in_control_groups() {
  const fs::path root = "/sys/fs/cgroup";
  std::size_t room = room_under(read_number(root / "memory/memory.limit_in_bytes"),
                                read_number(root / "memory/memory.stat", "total_rss").value_or(0));
  std::ifstream membership("/proc/self/cgroup");
  for (std::string line; std::getline(membership, line);) {
    if (!line.starts_with("0::/")) continue;
    for (fs::path group = line.substr(4);; group = group.parent_path()) {
      room = std::min(room, room_under(read_number(root / group / "memory.max"),
                                       read_number(root / group / "memory.stat", "anon").value_or(0)));
      if (group.empty()) break;
    }
  }
  return room;
}

std::size_t room_in_address_space() {
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY) return unlimited;
  return room_under(limit.rlim_cur, read_number("/proc/self/statm").value_or(0) * sysconf(_SC_PAGESIZE));
}

}  // namespace

std::size_t available_host_bytes() {
  const std::optional<std::size_t> kibibytes = read_number("/proc/meminfo", "MemAvailable:");
  const std::size_t kernel = kibibytes ? *kibibytes * 1024 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  return std::min({kernel, room_in_control_groups(), room_in_address_space()});
}

}  // namespace gpuassay::support
