// Finding OpenCL devices, and reading what they can do.

#include <CL/cl_ext.h>
#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/utsname.h>

#include <algorithm>
#include <cctype>
#include <limits>
#include <map>

#include "cache_folder.hpp"
#include "gpuassay/error.hpp"
#include "session.hpp"

namespace gpuassay {
namespace opencl {
namespace {

class Adapter final : public backend::Adapter {
 public:
  Adapter(cl_device_id device, Quirks quirks) : device_(device), quirks_(quirks) {}

  std::uintptr_t handle() const noexcept override { return reinterpret_cast<std::uintptr_t>(device_); }

  std::shared_ptr<backend::Session> open(const DeviceInfo& info) const override {
    return std::make_shared<Session>(device_, info, quirks_);
  }

 private:
  cl_device_id device_;
  Quirks quirks_;
};

template <class Value>
Value ask(cl_device_id device, cl_device_info question) {
  return query_value<Value>("clGetDeviceInfo", clGetDeviceInfo, device, question);
}

std::string ask_text(cl_device_id device, cl_device_info question) {
  const std::string text = query_text("clGetDeviceInfo", clGetDeviceInfo, device, question);
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

// The platform's first word in lower case, which is "nvidia", "amd", "intel", "rusticl" or "oclgrind".
std::string short_name(const std::string& platform) {
  if (platform == "Portable Computing Language") return "pocl";
  std::string name;
  for (const char letter : platform) {
    if (std::isalnum(static_cast<unsigned char>(letter)) == 0) break;
    name += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return name.empty() ? "unnamed" : name;
}

void read_limits(cl_device_id device, DeviceInfo& info) {
  info.memory_bytes = ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_SIZE);
  info.max_allocation_bytes = ask<cl_ulong>(device, CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  info.cache_bytes = ask<cl_ulong>(device, CL_DEVICE_GLOBAL_MEM_CACHE_SIZE);
  info.local_memory_bytes = ask<cl_ulong>(device, CL_DEVICE_LOCAL_MEM_SIZE);
  info.constant_memory_bytes = ask<cl_ulong>(device, CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE);
  info.max_argument_bytes = ask<std::size_t>(device, CL_DEVICE_MAX_PARAMETER_SIZE);
  info.slice_alignment = std::max(ask<cl_uint>(device, CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8, 1U);
  info.compute_units = std::max(ask<cl_uint>(device, CL_DEVICE_MAX_COMPUTE_UNITS), 1U);
  info.max_group_size = ask<std::size_t>(device, CL_DEVICE_MAX_WORK_GROUP_SIZE);
  // A device may have more than three dimensions, and refuses to answer into less room.
  const auto extents = ask<std::array<std::size_t, 16>>(device, CL_DEVICE_MAX_WORK_ITEM_SIZES);
  std::copy_n(extents.begin(), 3, info.max_group_extent.begin());
  info.max_group_count.fill(std::numeric_limits<std::uint32_t>::max());
  if (ask<cl_bool>(device, CL_DEVICE_IMAGE_SUPPORT) == CL_FALSE) return;
  const auto size = [&](cl_device_info question) { return ask<std::size_t>(device, question); };
  info.max_texture_linear = size(CL_DEVICE_IMAGE_MAX_BUFFER_SIZE);
  info.max_texture_2d = std::min(size(CL_DEVICE_IMAGE2D_MAX_WIDTH), size(CL_DEVICE_IMAGE2D_MAX_HEIGHT));
  info.max_texture_3d = std::min(
      {size(CL_DEVICE_IMAGE3D_MAX_WIDTH), size(CL_DEVICE_IMAGE3D_MAX_HEIGHT), size(CL_DEVICE_IMAGE3D_MAX_DEPTH)});
  info.linear_texture_alignment = info.slice_alignment;
  info.fills_missing_channels = true;
}

/// The answer to CL_DEVICE_TOPOLOGY_AMD, which Khronos's headers do not declare.
struct AmdTopology {
  static constexpr cl_uint pcie = 1;

  cl_uint type;
  std::array<cl_uchar, 17> unused;
  cl_uchar bus;
  cl_uchar device;
  cl_uchar function;
};

void read_hardware(cl_device_id device, DeviceInfo& info) {
  const std::string extensions = ask_text(device, CL_DEVICE_EXTENSIONS) + " ";
  const auto has = [&](const std::string& name) { return extensions.find(name + " ") != std::string::npos; };
  info.float64 = has("cl_khr_fp64");
  info.embedded_profile = ask_text(device, CL_DEVICE_PROFILE) == "EMBEDDED_PROFILE";
  info.builds_kernels = ask<cl_bool>(device, CL_DEVICE_COMPILER_AVAILABLE) != CL_FALSE &&
                        (!info.embedded_profile || has("cles_khr_int64"));
  info.hardware = info.id;
  info.architecture = info.name;
  if (has("cl_khr_pci_bus_info")) {
    const auto bus = ask<cl_device_pci_bus_info_khr>(device, CL_DEVICE_PCI_BUS_INFO_KHR);
    info.hardware = backend::pci_hardware(bus.pci_domain, bus.pci_bus, bus.pci_device);
  } else if (AmdTopology place{}; has("cl_amd_device_attribute_query")) {
    // AMD's CPU devices have the extension too, and may refuse the question.
    clGetDeviceInfo(device, CL_DEVICE_TOPOLOGY_AMD, sizeof(place), &place, nullptr);
    if (place.type == AmdTopology::pcie) info.hardware = backend::pci_hardware(0, place.bus, place.device);
  }
  if (backend::is_mig_instance(info) && has("cl_khr_device_uuid"))
    info.hardware += backend::instance_suffix(ask<backend::Uuid>(device, CL_DEVICE_UUID_KHR));
  if (info.driver_name == "nvidia" && has("cl_nv_device_attribute_query")) {
    info.nvidia_architecture = static_cast<int>(10 * ask<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV) +
                                                ask<cl_uint>(device, CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV));
    info.architecture = fmt::format("sm_{}", info.nvidia_architecture);
    info.filter_weight_bits = 8;
  }
  if (info.kind == DeviceKind::cpu) {
    utsname system{};
    uname(&system);
    info.architecture = system.machine;
    info.hardware = "host";
  }
}

Device describe(cl_device_id device, const std::string& driver, std::size_t index) {
  DeviceInfo info;
  info.id = fmt::format("opencl:{}:{}", driver, index);
  info.name = ask_text(device, CL_DEVICE_NAME);
  info.api = "opencl";
  info.driver_name = driver;
  info.driver_version = ask_text(device, CL_DRIVER_VERSION);
  // Some drivers put their name before the number.
  const std::size_t digit = info.driver_version.find_first_of("0123456789");
  if (digit != std::string::npos) info.driver_version.erase(0, digit);
  info.compiler_version = info.driver_version;
  const bool cpu = (ask<cl_device_type>(device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU) != 0;
  info.kind = cpu ? DeviceKind::cpu : DeviceKind::gpu;
  info.shares_host_memory = cpu || ask<cl_bool>(device, CL_DEVICE_HOST_UNIFIED_MEMORY) == CL_TRUE;
  info.exact_division =
      (ask<cl_device_fp_config>(device, CL_DEVICE_SINGLE_FP_CONFIG) & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT) != 0;
  info.device_timer = true;
  read_limits(device, info);
  read_hardware(device, info);
  const Quirks quirks = apply_quirks(info);
  return {std::move(info), std::make_shared<Adapter>(device, quirks)};
}

std::vector<cl_device_id> list_devices(cl_platform_id platform) {
  cl_uint count = 0;
  const cl_int status = clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
  if (status == CL_DEVICE_NOT_FOUND) return {};
  check(status, "clGetDeviceIDs");
  std::vector<cl_device_id> devices(count);
  if (count > 0) check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, count, devices.data(), nullptr), "clGetDeviceIDs");
  return devices;
}

std::string advice_without_devices(const std::string& driver) {
  if (driver == "rusticl") return "set RUSTICL_ENABLE to a Mesa driver's name, such as RUSTICL_ENABLE=llvmpipe";
  if (const char* cache = std::getenv("POCL_CACHE_DIR");
      driver == "pocl" && cache != nullptr && !detail::prepare_writable_folder(cache)) {
    return fmt::format(
        "PoCL hides its device when its cache is not writable, and POCL_CACHE_DIR={} is not; "
        "set it to a writable folder",
        cache);
  }
  if (driver == "pocl") return "check that POCL_DEVICES is unset, and that PoCL's cache folder is writable";
  return "this is normal if the machine has no hardware for that driver";
}

void survey_platform(cl_platform_id platform, std::map<std::string, std::size_t>& counts, Survey& survey) {
  const std::string name = query_text("clGetPlatformInfo", clGetPlatformInfo, platform, CL_PLATFORM_NAME);
  const std::string driver = short_name(name);
  const std::vector<cl_device_id> devices = list_devices(platform);
  if (devices.empty()) {
    survey.problems.push_back(
        {fmt::format("the OpenCL platform \"{}\" has no device", name), advice_without_devices(driver)});
  }
  for (cl_device_id device : devices) {
    const std::size_t index = counts[driver]++;
    const std::string version = ask_text(device, CL_DEVICE_VERSION);
    if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
      survey.problems.push_back({fmt::format("{} offers only {}", ask_text(device, CL_DEVICE_NAME), version),
                                 "gpuassay needs OpenCL 1.2; use a newer driver"});
      continue;
    }
    survey.devices.push_back(describe(device, driver, index));
  }
}

std::string loader_path() {
  Dl_info loader{};
  const bool found = dladdr(reinterpret_cast<void*>(clGetPlatformIDs.function), &loader) != 0;
  return found ? loader.dli_fname : "libOpenCL.so.1";
}

}  // namespace
}  // namespace opencl

void backend::survey_opencl(Survey& survey) {
  using namespace opencl;
  prepare_drivers();
  survey.libraries.push_back("OpenCL loader: " + loader_path());
  cl_uint count = 0;
  const cl_int status = clGetPlatformIDs(0, nullptr, &count);
  if (status == CL_PLATFORM_NOT_FOUND_KHR || (status == CL_SUCCESS && count == 0)) {
    const char* vendors = std::getenv("OCL_ICD_VENDORS");
    survey.problems.push_back({fmt::format("the OpenCL loader {} found no platform in {}", loader_path(),
                                           vendors != nullptr ? vendors : "/etc/OpenCL/vendors"),
                               "install your GPU's OpenCL driver, or PoCL for the CPU (pocl-opencl-icd on Debian)"});
    return;
  }
  check(status, "clGetPlatformIDs");
  std::vector<cl_platform_id> platforms(count);
  check(clGetPlatformIDs(count, platforms.data(), nullptr), "clGetPlatformIDs");
  std::map<std::string, std::size_t> counts;
  for (cl_platform_id platform : platforms) {
    try {
      survey_platform(platform, counts, survey);
    } catch (const Error& error) {
      survey.problems.push_back({error.what(), "reinstall or update the driver"});
    }
  }
  detail::note_driver_loaded();
}

}  // namespace gpuassay
