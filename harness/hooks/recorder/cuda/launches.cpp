// A recorded launch waits for its stream, before and after. No wait is without end, so a kernel that itself waits for
// the host or for another device only goes unrecorded.

#include "hooks/recorder/cuda/launches.hpp"

#include <fmt/core.h>

#include <cstring>
#include <thread>

#include "hooks/recorder/cuda/memory.hpp"
#include "hooks/recorder/cuda/streams.hpp"
#include "hooks/recorder/cuda/textures.hpp"

namespace gpuassay::recorder {
namespace {

using namespace std::chrono_literals;

constexpr auto longest_wait = 2s;
constexpr std::uint64_t most_vain_waits = 3;

/// What the way out of a call needs of the way in.
struct Underway {
  std::shared_ptr<const CudaKernel> kernel;
  Capture capture = {};
  Block block = {};
};

thread_local Underway* underway = nullptr;

CUresult wait_for(CUstream stream) {
  std::atomic<std::uint64_t>& vain_waits = board().counter(key_of("vain waits"));
  const auto end = std::chrono::steady_clock::now() + (vain_waits < most_vain_waits ? longest_wait : 50ms);
  CUresult status = CUDA_SUCCESS;
  while ((status = watch::driver_status("cuStreamQuery", stream)) == CUDA_ERROR_NOT_READY &&
         std::chrono::steady_clock::now() < end) {
    std::this_thread::sleep_for(50us);
  }
  if (status == CUDA_ERROR_NOT_READY) ++vain_waits;
  return status;
}

// The stream is idle.
void copy_regions(const Underway& launch, CUstream stream, Flag flag) {
  for (const Region& region : launch.capture.regions) {
    if (flag == Flag::has_after && region.is_read_only) continue;
    char* const to = launch.block.bytes.get() + (flag == Flag::has_after ? region.after : region.before);
    if (region.extent.empty() ? !read_memory(region.range, to, stream)
                              : !read_texture(region, to, stream) || !call_driver("cuStreamSynchronize", stream))
      throw std::runtime_error("the driver refused to copy its memory");
  }
  launch.block.bytes.get()[static_cast<int>(flag)] = 1;
}

std::vector<Argument> read_arguments(const CudaLaunch& launch, const std::vector<Range>& places) {
  const char* packed = nullptr;
  std::size_t packed_bytes = 0;
  for (void** extra = launch.extra; extra != nullptr && extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER) packed = static_cast<const char*>(extra[1]);
    if (extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE) packed_bytes = *static_cast<const std::size_t*>(extra[1]);
  }
  std::vector<Argument> arguments;
  for (const Range& place : places) {
    const char* bytes = launch.parameters != nullptr ? static_cast<const char*>(launch.parameters[arguments.size()])
                        : place.end <= packed_bytes  ? packed + place.start
                                                     : nullptr;
    if (bytes == nullptr) throw std::runtime_error("it is given fewer arguments than it has parameters");
    arguments.push_back({Argument::Kind::value, place.bytes(), {bytes, place.bytes()}});
  }
  if (launch.shared_bytes > 0) arguments.push_back({Argument::Kind::local, launch.shared_bytes});
  return arguments;
}

void begin_capture(const CudaLaunch& launch, Underway& begun) {
  const CudaKernel& kernel = *begun.kernel;
  if (!kernel.has_code) throw std::runtime_error("its code was not seen, or is too large");
  if (!kernel.parameters)
    throw std::runtime_error("the driver does not describe its parameters, as it does from CUDA 12.4");
  if (kernel.name.find("nccl") != std::string::npos) throw std::runtime_error("it talks to other devices");
  const Aside aside;
  Capture& capture = begun.capture;
  capture.device = current_device();
  std::uint64_t threads = 1;
  for (std::size_t axis = 0; axis < launch.grid.size(); ++axis) {
    capture.local.push_back(launch.block[axis]);
    threads *= capture.global.emplace_back(std::int64_t{launch.grid[axis]} * launch.block[axis]);
  }
  if (threads == 0) return;
  capture.is_cooperative = launch.is_cooperative;
  if (launch.cluster[0] * launch.cluster[1] * launch.cluster[2] > 1)
    capture.cluster.assign(launch.cluster.begin(), launch.cluster.end());
  if (const CUresult status = wait_for(launch.stream); status != CUDA_SUCCESS) {
    if (status != CUDA_ERROR_NOT_READY) return;
    throw std::runtime_error("its stream did not become idle in time");
  }
  find_textures(capture);
  find_regions(capture, kernel, launch.stream);
  begun.block = make_room(capture, capture.number == 1);
  copy_regions(begun, launch.stream, Flag::has_before);
  board().add(capture);
}

// XLA and Triton choose among kernels by their times, so to delay one could change the program's results. XLA's tuner
// also has kernels of its own, one of which waits for the host.
bool is_tuning(const CudaLaunch& launch, const CudaKernel& kernel) {
  return kernel.maker != Code::Maker::unknown &&
         (is_being_timed(launch.stream) || kernel.name.find("stream_executor") != std::string::npos);
}

void enter(const CudaLaunch& launch, const char* name, Underway& begun) {
  if (watch::is_capturing(launch.stream)) return;
  begun.kernel = find_kernel(launch.function, name);
  const Key kernel = begun.kernel->key;
  Capture& capture = begun.capture;
  capture.kernel = activity().kernel = kernel;
  capture.number = activity().number = ++board().counter(kernel);
  const auto& [grid, block] = std::tie(launch.grid, launch.block);
  capture.shape = key_from(kernel, grid[0], grid[1], grid[2], block[0], block[1], block[2]);
  try {
    // A kernel that has no PTX can only be repeated, for which one launch of each shape will do.
    const bool is_taken = !is_tuning(launch, *begun.kernel) && is_wanted(kernel, capture.shape) &&
                          (begun.kernel->has_ptx || board().limits().takes_all || board().counter(capture.shape) == 1);
    if (begun.kernel->parameters && (is_taken || has_arrays()))
      capture.arguments = read_arguments(launch, *begun.kernel->parameters);
    if (!begun.kernel->parameters) lose_sight("launch whose parameters are not known");
    if (is_taken) begin_capture(launch, begun);
  } catch (const std::runtime_error& error) {
    begun.block = {};
    omit(kernel, error.what());
  }
}

void explain_refusal(const CudaLaunch& launch, Failure& failure) {
  const auto of_kernel = [&](CUfunction_attribute question) {
    int answer = 0;
    CUdevice device = 0;
    call_driver("cuCtxGetDevice", &device);
    if (!call_driver("cuKernelGetAttribute", &answer, question, launch.function, device))
      call_driver("cuFuncGetAttribute", &answer, question, launch.function);
    return static_cast<std::uint64_t>(answer);
  };
  const std::uint64_t threads = std::uint64_t{launch.block[0]} * launch.block[1] * launch.block[2];
  if (threads == 0 || std::ranges::count(launch.grid, 0) > 0) {
    failure.mistake = "its grid is empty";
    failure.remedy = "do not launch a kernel on no threads";
  } else if (const std::uint64_t most = of_kernel(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
             most > 0 && threads > most) {
    failure.mistake = fmt::format("its blocks have {} threads, and this device allows it {}", threads, most);
    failure.remedy = "use smaller blocks, or give the kernel __launch_bounds__";
  } else if (const std::uint64_t room = of_kernel(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
             room > 0 && launch.shared_bytes > room) {
    failure.mistake =
        fmt::format("it asks for {} bytes of dynamic shared memory, and may have {}", launch.shared_bytes, room);
    failure.remedy = "raise that with cudaFuncAttributeMaxDynamicSharedMemorySize, as far as the device allows";
  }
}

void leave(const CudaLaunch& launch, const CUpti_CallbackData& data, const Underway& begun) {
  const Key kernel = begun.kernel->key;
  if (const CUresult status = result_of(data); status != CUDA_SUCCESS) {
    if (begun.block.bytes) begun.block.bytes.get()[static_cast<int>(Flag::was_refused)] = 1;
    Failure failure{.kind = Failure::Kind::launch, .code = note_code_of(launch.function), .kernel = kernel};
    explain_refusal(launch, failure);
    return note_status(data.functionName, status, std::move(failure));
  }
  ++board().launches();
  ++board().counter(launches_key(kernel));
  activity().is_working = true;
  note_launch(launch.stream, begun.capture, begun.block.bytes != nullptr, begun.kernel->has_ptx);
  if (!begun.block.bytes) return;
  const Aside aside;
  const CUresult status = wait_for(launch.stream);
  if (status == CUDA_SUCCESS) return copy_regions(begun, launch.stream, Flag::has_after);
  if (status == CUDA_ERROR_NOT_READY) return;
  begun.block.bytes.get()[static_cast<int>(Flag::has_faulted)] = 1;
  note_status(data.functionName, status);
}

}  // namespace

void follow_launch(const CudaLaunch& launch, const CUpti_CallbackData& data) {
  const std::unique_ptr<Underway> earlier(std::exchange(underway, nullptr));
  if (data.callbackSite == CUPTI_API_EXIT) {
    if (earlier && earlier->kernel) leave(launch, data, *earlier);
    return;
  }
  if (launch.function == nullptr) return;
  auto begun = std::make_unique<Underway>();
  enter(launch, data.symbolName, *begun);
  underway = begun.release();
}

}  // namespace gpuassay::recorder
