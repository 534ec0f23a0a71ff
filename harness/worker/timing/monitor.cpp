#include "timing/monitor.hpp"

#include <dlfcn.h>

namespace gpuassay::timing {
namespace {

// NVML's numbers, so that building needs none of its headers.
constexpr int core_clock = 1;
constexpr int memory_clock = 2;
constexpr int die_sensor = 0;
// Software and hardware thermal slowdown; the power cap and the power brake; and hardware slowdown for either.
constexpr unsigned long long heat_reasons = 0x20 | 0x40;
constexpr unsigned long long power_cap = 0x4;
constexpr unsigned long long power_reasons = power_cap | 0x80;
constexpr unsigned long long slowdown_reasons = heat_reasons | power_reasons | 0x8;
constexpr int corrected = 0;
constexpr int uncorrected = 1;
constexpr int since_loading = 0;

constexpr double lowest_share_of_clock = 0.75;
// Small cards and those of laptops are built to run at their cap, with a clock that may be a third of the highest.
constexpr double lowest_share_at_cap = 0.2;

/// Whether NVML is there, has the function, and it succeeded.
template <class... Arguments>
bool call(const char* name, Arguments... arguments) {
  static void* const library = dlopen("libnvidia-ml.so.1", RTLD_NOW | RTLD_LOCAL);
  void* const function = library != nullptr ? dlsym(library, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

}  // namespace

Monitor::Monitor(const DeviceInfo& device) {
  constexpr std::string_view prefix = "pci:";
  if (!device.hardware.starts_with(prefix)) return;
  static const bool started = call("nvmlInit_v2");
  const std::size_t instance = device.hardware.find('/');
  owns_memory_ = instance == std::string::npos && !device.shares_host_memory;
  const std::string address = device.hardware.substr(0, instance).substr(prefix.size()) + ".0";
  if (!started || !call("nvmlDeviceGetHandleByPciBusId_v2", address.c_str(), &card_)) card_ = nullptr;
  if (card_ != nullptr) call("nvmlDeviceGetMaxClockInfo", card_, core_clock, &highest_clock_);
}

bool Monitor::has_lowered_cap() const {
  unsigned enforced = 0;
  unsigned usual = 0;
  return call("nvmlDeviceGetEnforcedPowerLimit", card_, &enforced) &&
         call("nvmlDeviceGetPowerManagementDefaultLimit", card_, &usual) && enforced < usual;
}

Monitor::Slowdown Monitor::slowdown() const {
  unsigned clock = 0;
  unsigned long long reasons = 0;
  const bool is_slow = card_ != nullptr && call("nvmlDeviceGetClockInfo", card_, core_clock, &clock) &&
                       clock < lowest_share_of_clock * highest_clock_;
  if (!is_slow || !call("nvmlDeviceGetCurrentClocksThrottleReasons", card_, &reasons)) return {};
  const bool is_at_normal_cap =
      (reasons & power_cap) != 0 && clock >= lowest_share_at_cap * highest_clock_ && !has_lowered_cap();
  return {reasons & slowdown_reasons & ~(is_at_normal_cap ? power_cap : 0), is_at_normal_cap};
}

bool Monitor::is_throttled() const {
  return slowdown().reasons != 0;
}

std::map<std::string, double> Monitor::conditions() const {
  std::map<std::string, double> found;
  if (card_ == nullptr) return found;
  unsigned value = 0;
  if (highest_clock_ > 0) found["highest_clock_mhz"] = highest_clock_;
  if (call("nvmlDeviceGetClockInfo", card_, core_clock, &value)) found["clock_mhz"] = value;
  if (call("nvmlDeviceGetClockInfo", card_, memory_clock, &value)) found["memory_clock_mhz"] = value;
  if (call("nvmlDeviceGetTemperature", card_, die_sensor, &value)) found["celsius"] = value;
  if (call("nvmlDeviceGetPowerUsage", card_, &value)) found["watts"] = value / 1000.0;
  return found;
}

std::map<std::string, double> Monitor::state() const {
  std::map<std::string, double> found = conditions();
  if (card_ == nullptr) return found;
  const auto [reasons, is_at_normal_cap] = slowdown();
  found["at_power_cap"] = is_at_normal_cap ? 1 : 0;
  found["slowed_by_power"] = (reasons & power_reasons) != 0 ? 1 : 0;
  found["slowed_by_heat"] = (reasons & heat_reasons) != 0 || (reasons != 0 && found["slowed_by_power"] == 0) ? 1 : 0;
  for (const auto& [name, kind] : {std::pair("ecc_corrected", corrected), {"ecc_uncorrected", uncorrected}}) {
    unsigned long long count = 0;
    if (call("nvmlDeviceGetTotalEccErrors", card_, kind, since_loading, &count))
      found[name] = static_cast<double>(count);
  }
  unsigned value = 0;
  if (call("nvmlDeviceGetCurrPcieLinkGeneration", card_, &value)) found["link_generation"] = value;
  if (call("nvmlDeviceGetCurrPcieLinkWidth", card_, &value)) found["link_width"] = value;
  return found;
}

Build Monitor::build() const {
  Build found{.clock_mhz = highest_clock_};
  if (card_ == nullptr || !owns_memory_) return found;
  call("nvmlDeviceGetNumGpuCores", card_, &found.cores);
  call("nvmlDeviceGetMaxClockInfo", card_, memory_clock, &found.memory_clock_mhz);
  call("nvmlDeviceGetMemoryBusWidth", card_, &found.bus_bits);
  call("nvmlDeviceGetMaxPcieLinkGeneration", card_, &found.link_generation);
  call("nvmlDeviceGetMaxPcieLinkWidth", card_, &found.link_width);
  return found;
}

unsigned Monitor::programs() const {
  unsigned count = 0;
  // Without room for their list, it fails and gives their number.
  if (card_ != nullptr) call("nvmlDeviceGetComputeRunningProcesses_v3", card_, &count, static_cast<void*>(nullptr));
  return count;
}

std::optional<std::size_t> Monitor::free_bytes() const {
  struct {
    unsigned long long total, free, used;
  } memory{};
  if (card_ == nullptr || !owns_memory_ || !call("nvmlDeviceGetMemoryInfo", card_, &memory)) return std::nullopt;
  return memory.free;
}

}  // namespace gpuassay::timing
