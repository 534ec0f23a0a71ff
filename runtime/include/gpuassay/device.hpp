#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "gpuassay/export.hpp"

namespace gpuassay {

namespace backend {
class Adapter;
}

enum class DeviceKind : std::uint8_t { gpu, cpu, simulator };

/// What a device is and can do. Code asks for a capability here, and does not branch on `api`.
struct DeviceInfo {
  std::string id;  ///< Such as "opencl:pocl:0" or "cuda:0".
  std::string name;
  std::string api;  ///< "opencl" or "cuda".
  std::string driver_name;
  std::string driver_version;
  std::string architecture;  ///< Such as "sm_90" or "x86_64".
  std::string hardware;      ///< The same for one GPU or MIG instance through two APIs; "host" for CPUs.
  DeviceKind kind = DeviceKind::gpu;

  std::size_t memory_bytes = 0;
  std::size_t max_allocation_bytes = 0;
  std::size_t cache_bytes = 0;
  std::size_t local_memory_bytes = 0;
  std::size_t constant_memory_bytes = 0;
  std::size_t max_argument_bytes = 0;
  std::size_t slice_alignment = 1;    ///< Slices that start elsewhere reach a kernel through a copy.
  std::size_t fill_reach = SIZE_MAX;  ///< A fill that ends further into its allocation is done by a kernel.
  bool shares_host_memory = false;

  std::size_t compute_units = 1;
  std::size_t max_group_size = 1;
  std::array<std::size_t, 3> max_group_extent{};
  std::array<std::size_t, 3> max_group_count{};
  int nvidia_architecture = 0;  ///< 90 for sm_90, or 0 where kernels cannot use PTX.

  std::size_t max_texture_linear = 0;  ///< In texels. All three are 0 without textures.
  std::size_t max_texture_2d = 0;
  std::size_t max_texture_3d = 0;
  std::size_t linear_texture_alignment = 0;  ///< Other slices, and all if this is 0, are read from a copy.
  bool fills_missing_channels = false;       ///< Channels that a texture lacks read as (0, 0, 1).
  int filter_weight_bits = 0;                ///< Fractional bits of a filter's weights; 0 if not specified.

  bool float64 = false;
  bool exact_division = false;    ///< float32 division is correctly rounded.
  bool program_symbols = false;   ///< The host can write a program's variables.
  bool device_timer = false;      ///< Events carry meaningful times.
  bool asynchronous = true;       ///< Queued work runs while the host goes on, and so can be held back.
  bool long_loops = true;         ///< A work-item may loop any number of times.
  bool vector_unions = true;      ///< Kernels may read a 16-byte vector as other types, through a union.
  bool irregular_structs = true;  ///< Scans and expressions may use the structs that Dtype calls irregular.
  bool shares_addresses = false;  ///< Other libraries in the process can use its memory by address.

  std::vector<std::string> quirks;  ///< The driver's defects that the runtime works around.

  bool embedded_profile = false;  ///< OpenCL allows it less exact floats and textures.
  bool builds_kernels = true;     ///< It has a compiler and 64-bit integers, which the portable subset needs.
  std::string compiler_version;   ///< NVRTC's. An OpenCL driver has its compiler in it, so there it is the driver's.
};

/// A device that a context can be made on. Cheap to copy.
class GPUASSAY_API Device {
 public:
  const DeviceInfo& info() const noexcept { return *info_; }
  /// The cl_device_id or CUdevice.
  std::uintptr_t native_handle() const noexcept;

  /// For the runtime's own use.
  Device(DeviceInfo info, std::shared_ptr<const backend::Adapter> adapter)
      : info_(std::make_shared<const DeviceInfo>(std::move(info))), adapter_(std::move(adapter)) {}
  const backend::Adapter& adapter() const noexcept { return *adapter_; }

 private:
  std::shared_ptr<const DeviceInfo> info_;
  std::shared_ptr<const backend::Adapter> adapter_;
};

/// Something that keeps a device from being listed or used.
struct DeviceProblem {
  std::string cause;
  std::string advice;
};

/// What a search for devices found, and what stood in its way.
struct Survey {
  std::vector<Device> devices;
  std::vector<DeviceProblem> problems;
  std::vector<std::string> libraries;  ///< The loaders and compilers in use, for people to read.
};

/// Searches one API ("cuda" or "opencl") and loads no other's drivers; with no name, searches all.
GPUASSAY_API Survey survey_devices(std::string_view api = {});
/// Every usable device, CUDA's first.
GPUASSAY_API std::vector<Device> devices();
/// The device with this id, or an ArgumentError that says what there is.
GPUASSAY_API Device find_device(std::string_view id);

}  // namespace gpuassay
