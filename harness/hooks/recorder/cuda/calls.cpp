#include "hooks/recorder/cuda/calls.hpp"

#include <fmt/core.h>

#include <cstring>

#include "hooks/recorder/cuda/launches.hpp"
#include "hooks/recorder/cuda/modules.hpp"
#include "hooks/recorder/cuda/streams.hpp"
#include "hooks/recorder/cuda/textures.hpp"

namespace gpuassay::recorder {
namespace {

void note_result(const CUpti_CallbackData& data, Failure::Kind kind = Failure::Kind::other,
                 const void* code = nullptr) {
  if (data.callbackSite != CUPTI_API_EXIT || has_succeeded(data) || result_of(data) == CUDA_ERROR_NOT_READY) return;
  note_status(data.functionName, result_of(data),
              {.kind = kind, .code = kind == Failure::Kind::build ? note_code_of(code) : 0});
}

template <class Arguments, auto Made, auto Image>
void load(const CUpti_CallbackData& data) {
  const auto& arguments = arguments_of<Arguments>(data);
  if (data.callbackSite != CUPTI_API_EXIT) return;
  const void* const handle = has_succeeded(data) ? *(arguments.*Made) : nullptr;
  if constexpr (std::is_same_v<decltype(Image), const char * Arguments::*>) {
    add_image_file(handle, arguments.*Image);
  } else {
    add_image(handle, arguments.*Image);
  }
  note_result(data, Failure::Kind::build);
}

// Programs look for functions that they can do without.
template <class Arguments, auto Part, auto Whole>
void derive(const CUpti_CallbackData& data) {
  const auto& arguments = arguments_of<Arguments>(data);
  if (has_succeeded(data)) add_part(*(arguments.*Part), arguments.*Whole);
  if (data.callbackSite == CUPTI_API_EXIT && result_of(data) != CUDA_ERROR_NOT_FOUND)
    note_result(data, Failure::Kind::build, arguments.*Whole);
}

template <class Arguments, auto Whole>
void unload(const CUpti_CallbackData& data) {
  if (data.callbackSite == CUPTI_API_ENTER) forget_image(arguments_of<Arguments>(data).*Whole);
}

template <class Arguments>
void launch_plainly(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<Arguments>(data);
  CudaLaunch launch{given.f,
                    {given.gridDimX, given.gridDimY, given.gridDimZ},
                    {given.blockDimX, given.blockDimY, given.blockDimZ},
                    given.sharedMemBytes,
                    stream_of(data, given.hStream),
                    given.kernelParams,
                    nullptr,
                    true};
  if constexpr (requires { given.extra; }) {
    launch.extra = given.extra;
    launch.is_cooperative = false;
  }
  follow_launch(launch, data);
}

#if CUDA_VERSION >= 12000
template <class Arguments>
void launch_configured(const CUpti_CallbackData& data) {
  const auto& given = arguments_of<Arguments>(data);
  if (given.config == nullptr) return;
  const CUlaunchConfig& config = *given.config;
  CudaLaunch launch{given.f,
                    {config.gridDimX, config.gridDimY, config.gridDimZ},
                    {config.blockDimX, config.blockDimY, config.blockDimZ},
                    config.sharedMemBytes,
                    stream_of(data, config.hStream),
                    given.kernelParams,
                    given.extra,
                    false};
  for (const CUlaunchAttribute& attribute : std::span(config.attrs, config.numAttrs)) {
    const auto& cluster = attribute.value.clusterDim;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_COOPERATIVE) launch.is_cooperative = attribute.value.cooperative != 0;
    if (attribute.id == CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION) launch.cluster = {cluster.x, cluster.y, cluster.z};
  }
  follow_launch(launch, data);
}
#endif

void launch_graph(const CUpti_CallbackData& data) {
  if (has_succeeded(data)) omit(key_of("graph"), "the kernels of a graph are not seen");
  note_result(data);
}

void allocate(const CUpti_CallbackData& data) {
  if (data.callbackSite != CUPTI_API_EXIT || result_of(data) != CUDA_ERROR_OUT_OF_MEMORY) return note_result(data);
  note_status(data.functionName, result_of(data), {.kind = Failure::Kind::memory});
}

// A kernel's fault comes out of whichever of these is next.
void wait(const CUpti_CallbackData& data) {
  if (has_succeeded(data)) activity().is_working = false;
  note_result(data);
}

// clang-format off
#define ID(name) CUPTI_DRIVER_TRACE_CBID_##name
#define WITH(handle, name, ...) {ID(name), handle<name##_params __VA_OPT__(,) __VA_ARGS__>}
#define OF(handle, name, first, second) WITH(handle, name, &name##_params::first, &name##_params::second)
const std::map<CUpti_CallbackId, Handler>& handlers() {
  static const auto& all = *new std::map<CUpti_CallbackId, Handler>{
      OF(load, cuModuleLoad, module, fname), OF(load, cuModuleLoadData, module, image),
      OF(load, cuModuleLoadDataEx, module, image), OF(load, cuModuleLoadFatBinary, module, fatCubin),
      OF(derive, cuModuleGetFunction, hfunc, hmod), WITH(unload, cuModuleUnload, &cuModuleUnload_params::hmod),
      WITH(launch_plainly, cuLaunchKernel), WITH(launch_plainly, cuLaunchKernel_ptsz),
      WITH(launch_plainly, cuLaunchCooperativeKernel), WITH(launch_plainly, cuLaunchCooperativeKernel_ptsz),
      {ID(cuGraphLaunch), launch_graph}, {ID(cuGraphLaunch_ptsz), launch_graph},
      {ID(cuMemAlloc_v2), allocate}, {ID(cuMemAllocAsync), allocate}, {ID(cuMemAllocAsync_ptsz), allocate},
      {ID(cuMemAllocFromPoolAsync), allocate}, {ID(cuMemAllocManaged), allocate}, {ID(cuMemCreate), allocate},
      {ID(cuCtxSynchronize), wait}, {ID(cuStreamSynchronize), wait}, {ID(cuStreamSynchronize_ptsz), wait},
      {ID(cuEventSynchronize), wait}, {ID(cuMemcpyDtoH_v2), wait}, {ID(cuMemcpyDtoH_v2_ptds), wait},
      {ID(cuMemcpyDtoHAsync_v2), wait}, {ID(cuMemcpyDtoHAsync_v2_ptsz), wait}, {ID(cuMemcpy), wait},
#if CUDA_VERSION >= 12000
      OF(load, cuLibraryLoadData, library, code), OF(load, cuLibraryLoadFromFile, library, fileName),
      OF(derive, cuLibraryGetKernel, pKernel, library), OF(derive, cuLibraryGetModule, pMod, library),
      OF(derive, cuKernelGetFunction, pFunc, kernel), WITH(unload, cuLibraryUnload, &cuLibraryUnload_params::library),
      WITH(launch_configured, cuLaunchKernelEx), WITH(launch_configured, cuLaunchKernelEx_ptsz),
#endif
#if CUDA_VERSION >= 13000
      {ID(cuCtxSynchronize_v2), wait},
#endif
  };
  return all;
}
#undef OF
#undef WITH
#undef ID
// clang-format on

// After one of these, every call of the process fails.
bool is_kernels_fault(CUresult status) {
  return status == CUDA_ERROR_ILLEGAL_ADDRESS || status == CUDA_ERROR_ASSERT ||
         (status >= CUDA_ERROR_HARDWARE_STACK_ERROR && status <= CUDA_ERROR_LAUNCH_FAILED);
}

}  // namespace

std::vector<CUpti_CallbackId> wanted_calls() {
  std::vector<CUpti_CallbackId> calls;
  for (const auto* table : {&handlers(), &stream_handlers(), &texture_handlers()}) {
    std::ranges::transform(*table, std::back_inserter(calls), [](const auto& entry) { return entry.first; });
  }
  return calls;
}

void follow_call(CUpti_CallbackId call, const CUpti_CallbackData& data) {
  auto& shown = activity().call;
  std::strncpy(shown.data(), data.callbackSite == CUPTI_API_ENTER ? data.functionName : "", shown.size() - 1);
  try {
    for (const auto* table : {&handlers(), &stream_handlers(), &texture_handlers()}) {
      if (const auto handler = table->find(call); handler != table->end()) handler->second(data);
    }
  } catch (const std::exception& error) {
    omit(0, error.what());
  }
}

DeviceName current_device() {
  constexpr int name_bytes = 256;
  CUdevice device = 0;
  call_driver("cuCtxGetDevice", &device);
  std::array<char, name_bytes> name{};
  int version = 0;
  call_driver("cuDeviceGetName", name.data(), name_bytes - 1, device);
  call_driver("cuDriverGetVersion", &version);
  DeviceName found{name.data(), fmt::format("{}.{}", version / 1000, version % 1000 / 10)};
  for (const auto digit :
       {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR}) {
    int value = 0;
    call_driver("cuDeviceGetAttribute", &value, digit, device);
    found.architecture = 10 * found.architecture + value;
  }
  return found;
}

void note_status(const char* call, CUresult status, Failure failure) {
  const char* name = "a status";
  call_driver("cuGetErrorName", status, &name);
  if (is_kernels_fault(status)) {
    static std::atomic_flag has_faulted;
    if (has_faulted.test_and_set()) return;
    failure = {.kind = Failure::Kind::fault,
               .kernel = activity().kernel,
               .index = static_cast<std::uint32_t>(activity().number)};
  }
  const bool is_of_image = status == CUDA_ERROR_NO_BINARY_FOR_GPU || status == CUDA_ERROR_INVALID_IMAGE ||
                           status == CUDA_ERROR_UNSUPPORTED_PTX_VERSION || status == CUDA_ERROR_INVALID_PTX ||
                           status == CUDA_ERROR_INVALID_SOURCE;
  if (is_of_image) failure.kind = Failure::Kind::build;
  if (!is_of_image) failure.code = 0;
  failure.call = call;
  failure.status = fmt::format("{} ({})", name != nullptr ? name : "a status", static_cast<int>(status));
  failure.device = current_device();
  note(std::move(failure));
}

}  // namespace gpuassay::recorder
