// Finding CUDA devices, and reading what they can do.

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "session.hpp"

namespace gpuassay {
namespace cuda {
namespace {

class Adapter final : public backend::Adapter {
 public:
  Adapter(CUdevice device, const Nvrtc& nvrtc) : device_(device), nvrtc_(nvrtc) {}

  std::uintptr_t handle() const noexcept override { return device_; }

  std::shared_ptr<backend::Session> open(const DeviceInfo& info) const override {
    return std::make_shared<Session>(device_, info, nvrtc_);
  }

 private:
  CUdevice device_;
  const Nvrtc& nvrtc_;
};

void check(CUresult status, std::string_view call) {
  if (status != CUDA_SUCCESS) api().failed_call(call, status).raise<DriverError>();
}

std::size_t ask(CUdevice device, CUdevice_attribute attribute) {
  int value = 0;
  check(api().cuDeviceGetAttribute(&value, attribute, device), "cuDeviceGetAttribute");
  return static_cast<std::size_t>(value);
}

void read_limits(CUdevice device, DeviceInfo& info) {
  const auto get = [&](CUdevice_attribute attribute) { return ask(device, attribute); };
  check(api().cuDeviceTotalMem(&info.memory_bytes, device), "cuDeviceTotalMem");
  info.max_allocation_bytes = info.memory_bytes;
  info.cache_bytes = get(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.local_memory_bytes = std::max(get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK),
                                     get(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN));
  info.constant_memory_bytes = get(CU_DEVICE_ATTRIBUTE_TOTAL_CONSTANT_MEMORY);
  info.max_argument_bytes = 4096;
  info.compute_units = get(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.max_group_size = get(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  info.max_group_extent = {get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                           get(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
  info.max_group_count = {get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                          get(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
  info.max_texture_linear = get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE1D_LINEAR_WIDTH);
  info.max_texture_2d =
      std::min(get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_WIDTH), get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE2D_HEIGHT));
  info.max_texture_3d =
      std::min({get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_WIDTH), get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_HEIGHT),
                get(CU_DEVICE_ATTRIBUTE_MAXIMUM_TEXTURE3D_DEPTH)});
  info.linear_texture_alignment = get(CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT);
}

// The first version of this call gives the whole card's, and the second came with CUDA 11.4.
backend::Uuid instance_uuid(CUdevice device) {
  CUresult (*get_uuid)(backend::Uuid*, CUdevice) = nullptr;
  SharedLibrary("libcuda.so.1").find(get_uuid, "cuDeviceGetUuid_v2");
  backend::Uuid uuid{};
  check(get_uuid(&uuid, device), "cuDeviceGetUuid");
  return uuid;
}

// A launch behind a hold would then never return.
bool launches_block() {
  const char* setting = std::getenv("CUDA_LAUNCH_BLOCKING");
  return setting != nullptr && std::strtol(setting, nullptr, 10) != 0;
}

DeviceInfo describe(CUdevice device, int index, int driver_version) {
  std::array<char, 256> name{};
  check(api().cuDeviceGetName(name.data(), name.size() - 1, device), "cuDeviceGetName");
  DeviceInfo info;
  info.id = fmt::format("cuda:{}", index);
  info.name = name.data();
  info.api = "cuda";
  info.driver_name = "cuda";
  info.driver_version = version_text(driver_version);
  info.nvidia_architecture = static_cast<int>(10 * ask(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                                              ask(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR));
  info.architecture = fmt::format("sm_{}", info.nvidia_architecture);
  info.hardware =
      backend::pci_hardware(ask(device, CU_DEVICE_ATTRIBUTE_PCI_DOMAIN_ID), ask(device, CU_DEVICE_ATTRIBUTE_PCI_BUS_ID),
                            ask(device, CU_DEVICE_ATTRIBUTE_PCI_DEVICE_ID));
  if (backend::is_mig_instance(info)) info.hardware += backend::instance_suffix(instance_uuid(device));
  info.shares_host_memory = ask(device, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0;
  info.filter_weight_bits = 8;
  info.float64 = true;
  info.exact_division = true;
  info.program_symbols = true;
  info.device_timer = true;
  info.asynchronous = !launches_block();
  info.shares_addresses = true;
  read_limits(device, info);
  return info;
}

// What keeps this compiler's output from running on the device, if anything does.
std::optional<DeviceProblem> find_mismatch(const DeviceInfo& device, const Nvrtc& nvrtc, int driver_version) {
  const std::string target = nvrtc.target_option(device.nvidia_architecture);
  const std::string compiler = fmt::format("NVRTC {} ({})", version_text(nvrtc.version()), nvrtc.path());
  if (target.empty()) {
    return DeviceProblem{fmt::format("{} no longer compiles for {} ({})", compiler, device.name, device.architecture),
                         "install an older CUDA toolkit, and name its libnvrtc in GPUASSAY_NVRTC"};
  }
  // Machine code runs on any driver of its major version; PTX needs a driver at least as new.
  const bool emits_ptx = target.find("compute_") != std::string::npos;
  if (nvrtc.version() / 1000 > driver_version / 1000 || (emits_ptx && nvrtc.version() > driver_version)) {
    return DeviceProblem{
        fmt::format("the toolkit is newer than the driver: {} builds for {}, but the driver runs CUDA {}", compiler,
                    device.name, device.driver_version),
        "update the driver, or name an older libnvrtc in GPUASSAY_NVRTC"};
  }
  return std::nullopt;
}

// CUDA_ERROR_STUB_LIBRARY, which headers before 11.1 lack.
constexpr int stub_library = 34;

DeviceProblem describe_stub(const std::string& library) {
  const std::string folder = library.substr(0, library.rfind('/'));
  const char* path = std::getenv("LD_LIBRARY_PATH");
  const bool is_listed = path != nullptr && fmt::format(":{}:", path).find(":" + folder + ":") != std::string::npos;
  return {
      fmt::format("the first libcuda on the path, {}, is the CUDA toolkit's stub, which is only for linking", library),
      is_listed ? fmt::format("take {} off LD_LIBRARY_PATH", folder)
                : fmt::format("remove {}, and run ldconfig", library)};
}

// Runs a step of the search, and turns its failure into a problem.
template <class Step>
bool attempt(Survey& survey, const char* advice, Step step) {
  try {
    step();
    return true;
  } catch (const DriverError& error) {
    survey.problems.push_back({error.what(), advice});
    return false;
  }
}

}  // namespace

Session::Session(CUdevice device, DeviceInfo info, const Nvrtc& nvrtc)
    : device_(device), info_(std::move(info)), nvrtc_(nvrtc) {
  check(api().cuDevicePrimaryCtxRetain(&context_, device), "cuDevicePrimaryCtxRetain");
}

Session::~Session() {
  if (detail::may_call_driver()) driver_.cuDevicePrimaryCtxRelease(device_);
}

void Session::fail(CUresult status, std::string_view call) {
  // The driver documents these as leaving the process unable to use CUDA.
  constexpr std::array fatal{
      CUDA_ERROR_ILLEGAL_ADDRESS,       CUDA_ERROR_LAUNCH_TIMEOUT,      CUDA_ERROR_ASSERT,
      CUDA_ERROR_HARDWARE_STACK_ERROR,  CUDA_ERROR_ILLEGAL_INSTRUCTION, CUDA_ERROR_MISALIGNED_ADDRESS,
      CUDA_ERROR_INVALID_ADDRESS_SPACE, CUDA_ERROR_INVALID_PC,          CUDA_ERROR_LAUNCH_FAILED,
      CUDA_ERROR_ECC_UNCORRECTABLE};
  const FailedCall failed = api().failed_call(call, status);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) failed.raise<OutOfMemory>();
  if (std::find(fatal.begin(), fatal.end(), status) != fatal.end()) lose(failed);
  failed.raise<DriverError>();
}

}  // namespace cuda

void backend::survey_cuda(Survey& survey) {
  using namespace cuda;
  if (!attempt(survey, "this is normal without an NVIDIA GPU; with one, install NVIDIA's driver", [] { api(); }))
    return;
  int driver_version = 0;
  const std::string library = file_of(api().cuInit.function);
  const CUresult status = api().cuDriverGetVersion(&driver_version);
  if (status == stub_library) {
    survey.problems.push_back(describe_stub(library));
    return;
  }
  check(status, "cuDriverGetVersion");
  survey.libraries.push_back(fmt::format("CUDA driver {}: {}", version_text(driver_version), library));
  const bool started = attempt(survey, "see what `nvidia-smi` and `dmesg | grep NVRM` say of the card",
                               [] { check(api().cuInit(0), "cuInit"); });
  if (!started) return;
  detail::note_driver_loaded();
  if (!attempt(survey, "install the CUDA toolkit's NVRTC, or name the library in GPUASSAY_NVRTC",
               [&] { Nvrtc::open(driver_version); })) {
    return;
  }
  const Nvrtc& nvrtc = Nvrtc::open(driver_version);
  survey.libraries.push_back(fmt::format("NVRTC {}: {}", version_text(nvrtc.version()), nvrtc.path()));

  int count = 0;
  check(api().cuDeviceGetCount(&count), "cuDeviceGetCount");
  for (int index = 0; index < count; ++index) {
    CUdevice device = 0;
    check(api().cuDeviceGet(&device, index), "cuDeviceGet");
    DeviceInfo info = describe(device, index, driver_version);
    info.compiler_version = version_text(nvrtc.version());
    if (const auto problem = find_mismatch(info, nvrtc, driver_version)) {
      survey.problems.push_back(*problem);
    } else {
      survey.devices.emplace_back(std::move(info), std::make_shared<cuda::Adapter>(device, nvrtc));
    }
  }
}

}  // namespace gpuassay
