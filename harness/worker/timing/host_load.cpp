#include "timing/host_load.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <ctime>
#include <fstream>
#include <numeric>
#include <string>

namespace gpuassay::timing {
namespace {

double tick_seconds() {
  return 1 / static_cast<double>(sysconf(_SC_CLK_TCK));
}

}  // namespace

HostLoad::Reading HostLoad::read() {
  Reading reading;
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return reading;
  std::ifstream file("/proc/stat");
  std::string rest;
  for (std::string name; file >> name && name.starts_with("cpu"); std::getline(file, rest)) {
    if (name == "cpu" || !CPU_ISSET(std::stoul(name.substr(3)), &allowed)) continue;
    // User, nice, system, idle, waiting for input, interrupts, soft interrupts, and stolen.
    std::array<double, 8> ticks{};
    for (double& count : ticks) {
      file >> count;
    }
    const double all = std::accumulate(ticks.begin(), ticks.end(), 0.0);
    reading.all_seconds += all * tick_seconds();
    reading.busy_seconds += (all - ticks[3] - ticks[4]) * tick_seconds();
    ++reading.cores;
  }
  reading.own_seconds = static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  return reading;
}

std::optional<double> HostLoad::share_of_others() const {
  const Reading now = read();
  const double all = now.all_seconds - start_.all_seconds;
  if (all <= 0 || now.cores != start_.cores) return std::nullopt;
  const double others = (now.busy_seconds - start_.busy_seconds) - (now.own_seconds - start_.own_seconds);
  // The kernel counts in ticks, so one on each core may be rounding.
  return std::clamp((others - now.cores * tick_seconds()) / all, 0.0, 1.0);
}

}  // namespace gpuassay::timing
