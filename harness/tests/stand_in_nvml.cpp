// NVML for the stand-in CUDA driver and the layer that plays a card. GPUASSAY_STAND_IN_FREE_MIB says what other
// programs leave of the card, GPUASSAY_STAND_IN_THROTTLED that heat halves its clock, and GPUASSAY_CARD what else is
// wrong. Its memory could move 128 GB/s, its link 4 GB/s, and its 1,000 cores do 4 TFLOP/s.

#include <cstdlib>
#include <string>

namespace {

constexpr int not_supported = 3;

template <class Value>
int answer(Value* place, Value value) {
  *place = value;
  return 0;
}

bool has(const std::string& fault) {
  const char* faults = std::getenv("GPUASSAY_CARD");
  return faults != nullptr && std::string(faults).find(fault) != std::string::npos;
}

bool is_hot() {
  return std::getenv("GPUASSAY_STAND_IN_THROTTLED") != nullptr;
}

unsigned clock_mhz() {
  return has("stuck_at_power_cap") ? 210 : is_hot() || has("power_cap") ? 1000 : 2000;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): these are NVML's names.
// clang-format off
#pragma GCC visibility push(default)
extern "C" {
int nvmlInit_v2() { return 0; }
int nvmlDeviceGetHandleByPciBusId_v2(const char* /*address*/, void** card) { return answer<void*>(card, static_cast<void*>(card)); }
int nvmlDeviceGetMaxClockInfo(void* /*card*/, int /*clock*/, unsigned* mhz) { return answer(mhz, 2000U); }
int nvmlDeviceGetClockInfo(void* /*card*/, int /*clock*/, unsigned* mhz) { return answer(mhz, clock_mhz()); }
int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*card*/, unsigned long long* reasons) { return answer(reasons, has("power_cap") ? 0x4ULL : 0x20ULL); }
int nvmlDeviceGetTemperature(void* /*card*/, int /*sensor*/, unsigned* celsius) { return answer(celsius, is_hot() ? 92U : 55U); }
int nvmlDeviceGetPowerUsage(void* /*card*/, unsigned* milliwatts) { return answer(milliwatts, 250000U); }
int nvmlDeviceGetPowerManagementDefaultLimit(void* /*card*/, unsigned* milliwatts) { return answer(milliwatts, 250000U); }
int nvmlDeviceGetEnforcedPowerLimit(void* /*card*/, unsigned* milliwatts) { return answer(milliwatts, has("lowered_power_cap") ? 100000U : 250000U); }
int nvmlDeviceGetNumGpuCores(void* /*card*/, unsigned* cores) { return answer(cores, 1000U); }
int nvmlDeviceGetMemoryBusWidth(void* /*card*/, unsigned* bits) { return answer(bits, 256U); }
int nvmlDeviceGetMaxPcieLinkGeneration(void* /*card*/, unsigned* generation) { return answer(generation, 1U); }
int nvmlDeviceGetCurrPcieLinkGeneration(void* /*card*/, unsigned* generation) { return answer(generation, 1U); }
int nvmlDeviceGetMaxPcieLinkWidth(void* /*card*/, unsigned* lanes) { return has("narrow_link") ? answer(lanes, 16U) : not_supported; }
int nvmlDeviceGetCurrPcieLinkWidth(void* /*card*/, unsigned* lanes) { return answer(lanes, 4U); }
int nvmlDeviceGetComputeRunningProcesses_v3(void* /*card*/, unsigned* count, void* /*list*/) { return answer(count, has("shared") ? 2U : 1U); }
int nvmlDeviceGetTotalEccErrors(void* /*card*/, int kind, int /*since*/, unsigned long long* count) {
  static unsigned long long asked = 0;
  return answer(count, has(kind == 0 ? "ecc_corrects" : "ecc_gives_up") ? ++asked : 7);
}
int nvmlDeviceGetMemoryInfo(void* /*card*/, unsigned long long* total_free_used) {
  const char* free = std::getenv("GPUASSAY_STAND_IN_FREE_MIB");
  return free == nullptr ? not_supported : answer(total_free_used + 1, std::stoull(free) << 20);
}
}
#pragma GCC visibility pop
// clang-format on
// NOLINTEND(readability-identifier-naming)
