// An OpenCL layer that plays a graphics card, with the faults that GPUASSAY_CARD names. The stand-in for NVML is its
// monitor. The kernels of `health` take as long as they would at 90% of that card's peak.

#include <CL/cl_ext.h>

#include <array>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <map>
#include <string>
#include <thread>

#include "layer_entry.hpp"

namespace {

using layer::below;

// The last launch's.
size_t items = 0;
std::string kernel_name;
std::map<cl_kernel, cl_mem> first_arguments;
std::map<cl_kernel, cl_mem> last_arguments;

bool has(const std::string& fault) {
  return std::string(std::getenv("GPUASSAY_CARD")).find(fault) != std::string::npos;
}

template <class Value>
cl_int answer(const Value& value, void* place, size_t* size) {
  if (place != nullptr) std::memcpy(place, &value, sizeof(value));
  if (size != nullptr) *size = sizeof(value);
  return CL_SUCCESS;
}

cl_int describe(cl_device_id device, cl_device_info question, size_t room, void* place, size_t* size) {
  if (question == CL_DEVICE_TYPE) return answer(cl_device_type{CL_DEVICE_TYPE_GPU}, place, size);
  if (question == CL_DEVICE_HOST_UNIFIED_MEMORY) return answer(cl_bool{CL_FALSE}, place, size);
  if (question == CL_DEVICE_GLOBAL_MEM_SIZE) return answer(cl_ulong{64} << 20, place, size);
  if (question == CL_DEVICE_EXTENSIONS) return answer("cl_khr_pci_bus_info", place, size);
  if (question == CL_DEVICE_PCI_BUS_INFO_KHR) return answer(cl_device_pci_bus_info_khr{0, 0xC3, 0, 0}, place, size);
  return below.clGetDeviceInfo(device, question, room, place, size);
}

// Only once, whichever process asks, and not before a first pass through the cases is over.
bool is_time_to_flip() {
  static const auto start = std::chrono::steady_clock::now();
  return std::chrono::steady_clock::now() - start > std::chrono::seconds(2) &&
         std::filesystem::create_directory(std::getenv("GPUASSAY_TEST_NOTES") + std::string("/flipped"));
}

std::string name_of(cl_kernel kernel) {
  std::array<char, 64> name{};
  below.clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, name.size(), name.data(), nullptr);
  return name.data();
}

double nanoseconds_of_launch() {
  const bool is_throttled = std::getenv("GPUASSAY_STAND_IN_THROTTLED") != nullptr;
  const auto count = static_cast<double>(items);
  // Each work-item does 2^18 operations, and 1,000 lanes at 2 GHz do 4,000 in a nanosecond.
  if (kernel_name == "turn") return count * 0x1p18 / (0.9 * 4000) * (has("power_cap") ? 2 : 1);
  const double speed = has("half_speed") || is_throttled ? 0.5 : has("overclocked") ? 1.25 : has("too_fast") ? 10 : 1;
  return count * 256 / (0.9 * 128 * speed);
}

void spoil_before_reading(cl_command_queue queue, cl_kernel kernel) {
  if (!kernel_name.starts_with("read_")) return;
  constexpr size_t address = 0x1238;
  constexpr cl_ulong bit = cl_ulong{1} << 21;
  cl_ulong word = 0;
  below.clEnqueueReadBuffer(queue, first_arguments[kernel], CL_TRUE, address, 8, &word, 0, nullptr, nullptr);
  if (has("stuck_bit")) word |= bit;
  if (has("rare_flip") && is_time_to_flip()) word ^= bit;
  below.clEnqueueWriteBuffer(queue, first_arguments[kernel], CL_TRUE, address, 8, &word, 0, nullptr, nullptr);
}

// Four lanes of PCI Express 1 carry a byte a nanosecond.
template <auto call>
void narrow(cl_icd_dispatch& table) {
  table.*call = [](auto queue, auto memory, auto blocks, auto offset, size_t bytes, auto... rest) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(bytes));
    return (below.*call)(queue, memory, blocks, offset, bytes, rest...);
  };
}

}  // namespace

void layer::install(cl_icd_dispatch& table) {
  table.clGetDeviceInfo = describe;
  table.clSetKernelArg = [](auto kernel, auto index, size_t size, const void* value) {
    if (index == 0 && size == sizeof(cl_mem)) first_arguments[kernel] = *static_cast<const cl_mem*>(value);
    if (value != nullptr && size == sizeof(cl_mem)) last_arguments[kernel] = *static_cast<const cl_mem*>(value);
    return below.clSetKernelArg(kernel, index, size, value);
  };
  table.clEnqueueNDRangeKernel = [](auto queue, auto kernel, auto rank, auto offset, auto global, auto local,
                                    auto... rest) {
    items = global[0];
    kernel_name = name_of(kernel);
    // A card's arithmetic would take the host minutes, so its tally just says that all work-items ended.
    if (const auto ended = static_cast<cl_int>(items); kernel_name == "turn")
      return below.clEnqueueFillBuffer(queue, last_arguments[kernel], &ended, sizeof(ended), 0, sizeof(ended), rest...);
    spoil_before_reading(queue, kernel);
    const cl_int status = below.clEnqueueNDRangeKernel(queue, kernel, rank, offset, global, local, rest...);
    static std::size_t launches = 0;
    if (const cl_int noise = 1 << 30; has("rare_result") && ++launches % 500 == 0)
      below.clEnqueueFillBuffer(queue, last_arguments[kernel], &noise, sizeof(noise), 0, sizeof(noise), 0, nullptr,
                                nullptr);
    return status;
  };
  table.clGetEventProfilingInfo = [](auto event, auto moment, auto room, void* place, size_t* size) {
    if (kernel_name == "iterate") return below.clGetEventProfilingInfo(event, moment, room, place, size);
    return answer(static_cast<cl_ulong>(moment == CL_PROFILING_COMMAND_END ? nanoseconds_of_launch() : 0), place, size);
  };
  if (!has("narrow_link")) return;
  narrow<&cl_icd_dispatch::clEnqueueReadBuffer>(table);
  narrow<&cl_icd_dispatch::clEnqueueWriteBuffer>(table);
}
