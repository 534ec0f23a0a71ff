#include "hooks/cuda_driver.hpp"

#include <dlfcn.h>

#include <limits>
#include <map>
#include <mutex>
#include <string>

namespace gpuassay::watch {
namespace {

constexpr std::uint64_t pitch_alignment = 512;

// The driver loaded this library, so it is there already.
template <class... Arguments>
bool call_driver(const char* name, Arguments... arguments) {
  static void* const driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  const auto function = reinterpret_cast<CUresult (*)(Arguments...)>(driver != nullptr ? dlsym(driver, name) : nullptr);
  return function != nullptr && function(arguments...) == CUDA_SUCCESS;
}

// A size too large to count stays too large.
std::uint64_t product(std::uint64_t left, std::uint64_t right) {
  std::uint64_t result = 0;
  return __builtin_mul_overflow(left, right, &result) ? std::numeric_limits<std::uint64_t>::max() : result;
}

// By number, since older toolkits lack the names of the normalised (0xc0 on) and compressed (0x91 on) formats.
std::uint64_t texel_bits(unsigned format, unsigned channels) {
  if (format == CU_AD_FORMAT_UNSIGNED_INT8 || format == CU_AD_FORMAT_SIGNED_INT8) return 8ULL * channels;
  if (format == CU_AD_FORMAT_UNSIGNED_INT16 || format == CU_AD_FORMAT_SIGNED_INT16 || format == CU_AD_FORMAT_HALF) {
    return 16ULL * channels;
  }
  if (format <= CU_AD_FORMAT_FLOAT) return 32ULL * channels;
  if (format >= 0xc0 && format <= 0xcb) return ((format - 0xc0) % 6 < 3 ? 8ULL : 16ULL) * channels;
  if (format >= 0x91 && format <= 0x9e) return format <= 0x92 || format == 0x97 || format == 0x98 ? 4 : 8;
  return format == CU_AD_FORMAT_NV12 ? 12 : 32;
}

}  // namespace

client::DeviceIndex device_of(CUdevice ordinal) {
  static std::mutex mutex;
  static auto& known = *new std::map<CUdevice, client::DeviceIndex>;
  if (const std::lock_guard lock(mutex); known.contains(ordinal)) return known[ordinal];

  // Ordinals differ between processes, with CUDA_VISIBLE_DEVICES.
  Text<64> bus{};
  Text<96> model{};
  std::size_t bytes = 0;
  const std::string number = std::to_string(ordinal);
  const bool has_bus = call_driver("cuDeviceGetPCIBusId", bus.characters.data(), 64, ordinal);
  call_driver("cuDeviceGetName", model.characters.data(), 96, ordinal);
  call_driver("cuDeviceTotalMem_v2", &bytes, ordinal);
  const client::DeviceIndex index = client::device("CUDA " + (has_bus ? std::string(bus.view()) : number),
                                                   "CUDA " + std::string(model.view()), bytes);
  const std::lock_guard lock(mutex);
  return known[ordinal] = index;
}

client::DeviceIndex current_device() {
  CUdevice ordinal = 0;
  call_driver("cuCtxGetDevice", &ordinal);
  return device_of(ordinal);
}

std::uint64_t array_bytes(const CUDA_ARRAY3D_DESCRIPTOR& shape, unsigned levels) {
  constexpr unsigned deferred_mapping = 0x80;
  if (shape.Width == 0 || (shape.Flags & (CUDA_ARRAY3D_SPARSE | deferred_mapping)) != 0) return 0;
  const bool depth_is_layers = (shape.Flags & (CUDA_ARRAY3D_LAYERED | CUDA_ARRAY3D_CUBEMAP)) != 0;
  std::uint64_t bytes = 0;
  for (unsigned level = 0; level < std::clamp(levels, 1U, 32U); ++level) {
    const auto extent = [&](std::size_t full) { return std::max<std::uint64_t>(full >> level, 1); };
    const std::uint64_t depth = depth_is_layers ? shape.Depth : extent(shape.Depth);
    const std::uint64_t texels = product(product(extent(shape.Width), extent(shape.Height)), depth);
    bytes += product(texels, texel_bits(shape.Format, shape.NumChannels)) / 8;
    if (texels == (depth_is_layers ? depth : 1)) break;
  }
  return bytes;
}

std::uint64_t likely_pitched_bytes(std::uint64_t width_bytes, std::uint64_t height) {
  return product(product((width_bytes + pitch_alignment - 1) / pitch_alignment, pitch_alignment), height);
}

}  // namespace gpuassay::watch
