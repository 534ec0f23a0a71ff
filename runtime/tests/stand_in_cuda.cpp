// A libcuda for machines without a GPU. It fills the backend's table of entry points, keeps memory on the host,
// fails a chosen call and counts live objects. It runs no kernel. GPUASSAY_STAND_IN_VERSION (13000) and
// GPUASSAY_STAND_IN_ARCHITECTURE (90) say what it claims to be. It refuses an allocation of more than
// GPUASSAY_STAND_IN_FREE_MIB (1024). If GPUASSAY_STAND_IN_LOCK names a file, it has room for one process's contexts.
// With GPUASSAY_STAND_IN_REFUSES_LAUNCHES=1 every launch fails. Each takes GPUASSAY_STAND_IN_LAUNCH_MS (0).

#include <fcntl.h>
#include <sys/file.h>

#include <bit>
#include <chrono>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <thread>
#include <utility>

#pragma GCC visibility push(default)
#include <cuda.h>
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end);
#pragma GCC visibility pop

#include "fault_control.hpp"

namespace {

FaultControl control;

int setting(const char* variable, int usual) {
  const char* text = std::getenv(variable);
  return text != nullptr ? std::stoi(text) : usual;
}

template <class Action>
CUresult call(Action action) {
  if (control.fails_now()) return static_cast<CUresult>(control.status.load());
  action();
  return CUDA_SUCCESS;
}

CUresult call() {
  return call([] {});
}

template <class Value>
CUresult answer(Value* place, std::type_identity_t<Value> value) {
  return call([&] { *place = value; });
}

template <class Handle>
CUresult make(Handle* place, std::size_t bytes = 1) {
  return call([&] {
    *place = std::bit_cast<Handle>(std::calloc(bytes, 1));
    ++control.live_objects;
  });
}

template <class Handle>
CUresult destroy(Handle handle) {
  std::free(std::bit_cast<void*>(handle));
  --control.live_objects;
  return CUDA_SUCCESS;
}

CUresult move_bytes(void* to, const void* from, std::size_t bytes) {
  return call([&] { std::memcpy(to, from, bytes); });
}

CUresult launch() {
  if (setting("GPUASSAY_STAND_IN_REFUSES_LAUNCHES", 0) != 0) return CUDA_ERROR_NOT_SUPPORTED;
  std::this_thread::sleep_for(std::chrono::milliseconds(setting("GPUASSAY_STAND_IN_LAUNCH_MS", 0)));
  return call();
}

void* on_host(CUdeviceptr address) {
  return std::bit_cast<void*>(address);
}

// The first process to take the lock keeps it until it exits.
bool has_room_for_context() {
  const char* file = std::getenv("GPUASSAY_STAND_IN_LOCK");
  if (file == nullptr) return true;
  static const int lock = open(file, O_CREAT | O_CLOEXEC, 0600);
  return flock(lock, LOCK_EX | LOCK_NB) == 0;
}

double& milliseconds_of(CUevent event) {
  return *reinterpret_cast<double*>(event);
}

double now() {
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

int attribute_value(CUdevice_attribute attribute) {
  const int architecture = setting("GPUASSAY_STAND_IN_ARCHITECTURE", 90);
  const std::map<CUdevice_attribute, int> values{{CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, architecture / 10},
                                                 {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, architecture % 10},
                                                 {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
                                                 {CU_DEVICE_ATTRIBUTE_COMPUTE_MODE, CU_COMPUTEMODE_DEFAULT},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
                                                 {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, INT32_MAX},
                                                 {CU_DEVICE_ATTRIBUTE_TEXTURE_ALIGNMENT, 512}};
  return values.contains(attribute) ? values.at(attribute) : 65536;
}

}  // namespace

FaultControl* gpuassay_fault_control() {
  return &control;
}

// One line for each entry point reads best as a table.
// clang-format off
CUresult cuGetExportTable(const void**, const CUuuid*) { return CUDA_ERROR_NOT_SUPPORTED; }  // NVRTC asks for it.
CUresult cuInit(unsigned) { return call(); }
CUresult cuDriverGetVersion(int* version) { return answer(version, setting("GPUASSAY_STAND_IN_VERSION", CUDA_VERSION)); }
CUresult cuGetErrorName(CUresult status, const char** name) { *name = status == CUDA_ERROR_OUT_OF_MEMORY ? "CUDA_ERROR_OUT_OF_MEMORY" : "CUDA_ERROR_ON_REQUEST"; return CUDA_SUCCESS; }
CUresult cuDeviceGetCount(int* count) { return answer(count, 1); }
CUresult cuDeviceGet(CUdevice* device, int index) { return answer(device, index); }
CUresult cuDeviceGetName(char* name, int room, CUdevice) { return call([&] { std::strncpy(name, "Stand-in", room); }); }
CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) { return answer(value, attribute_value(attribute)); }
CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) { return answer(bytes, 1 << 30); }
CUresult cuDevicePrimaryCtxRetain(CUcontext*, CUdevice) { return has_room_for_context() ? call([] { ++control.live_objects; }) : CUDA_ERROR_OUT_OF_MEMORY; }
CUresult cuDevicePrimaryCtxRelease(CUdevice) { return destroy(CUcontext{}); }
CUresult cuCtxPushCurrent(CUcontext) { return CUDA_SUCCESS; }
CUresult cuCtxPopCurrent(CUcontext*) { return CUDA_SUCCESS; }
CUresult cuCtxSynchronize() { return call(); }
CUresult cuMemGetInfo(size_t* free, size_t* total) { *total = 1 << 30; return answer(free, *total); }
CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) { return std::cmp_greater(bytes, setting("GPUASSAY_STAND_IN_FREE_MIB", 1024) << 20) ? CUDA_ERROR_OUT_OF_MEMORY : make(address, bytes); }
CUresult cuMemFree(CUdeviceptr address) { return destroy(address); }
CUresult cuMemHostAlloc(void** address, size_t bytes, unsigned) { return make(address, bytes); }
CUresult cuMemFreeHost(void* address) { return destroy(address); }
CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* host, unsigned) { return answer(address, std::bit_cast<CUdeviceptr>(host)); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream) { return move_bytes(on_host(to), from, bytes); }
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream) { return move_bytes(to, on_host(from), bytes); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream) { return move_bytes(on_host(to), on_host(from), bytes); }
CUresult cuMemcpy3DAsync(const CUDA_MEMCPY3D*, CUstream) { return call(); }
CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) { return move_bytes(on_host(to), from, bytes); }
CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) { return move_bytes(to, on_host(from), bytes); }
CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) { return move_bytes(on_host(to), on_host(from), bytes); }
CUresult cuMemcpy3D(const CUDA_MEMCPY3D*) { return call(); }
CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t bytes, CUstream) { return call([&] { std::memset(on_host(to), value, bytes); }); }
CUresult cuArray3DCreate(CUarray* array, const CUDA_ARRAY3D_DESCRIPTOR*) { return make(array); }
CUresult cuArrayDestroy(CUarray array) { return destroy(array); }
CUresult cuTexObjectCreate(CUtexObject* texture, const CUDA_RESOURCE_DESC*, const CUDA_TEXTURE_DESC*, const CUDA_RESOURCE_VIEW_DESC*) { return make(texture); }
CUresult cuTexObjectDestroy(CUtexObject texture) { return destroy(texture); }
CUresult cuSurfObjectCreate(CUsurfObject* surface, const CUDA_RESOURCE_DESC*) { return make(surface); }
CUresult cuSurfObjectDestroy(CUsurfObject surface) { return destroy(surface); }
CUresult cuStreamCreate(CUstream* stream, unsigned) { return make(stream); }
CUresult cuStreamDestroy(CUstream stream) { return destroy(stream); }
CUresult cuStreamSynchronize(CUstream) { return call(); }
CUresult cuStreamWaitEvent(CUstream, CUevent, unsigned) { return call(); }
CUresult cuStreamWaitValue32(CUstream, CUdeviceptr, cuuint32_t, unsigned) { return CUDA_ERROR_NOT_SUPPORTED; }
CUresult cuLaunchHostFunc(CUstream, CUhostFn function, void* data) { return call([&] { std::thread(function, data).detach(); }); }
CUresult cuEventCreate(CUevent* event, unsigned) { return make(event, sizeof(double)); }
CUresult cuEventDestroy(CUevent event) { return destroy(event); }
CUresult cuEventRecord(CUevent event, CUstream) { return call([&] { milliseconds_of(event) = now(); }); }
CUresult cuEventQuery(CUevent) { return call(); }
CUresult cuEventSynchronize(CUevent) { return call(); }
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) { return answer(milliseconds, static_cast<float>(milliseconds_of(end) - milliseconds_of(start))); }
CUresult cuIpcGetMemHandle(CUipcMemHandle*, CUdeviceptr) { return call(); }
CUresult cuIpcGetEventHandle(CUipcEventHandle*, CUevent) { return call(); }
CUresult cuModuleLoadDataEx(CUmodule* module, const void*, unsigned, CUjit_option*, void**) { return make(module); }
CUresult cuModuleUnload(CUmodule module) { return destroy(module); }
CUresult cuModuleGetFunction(CUfunction*, CUmodule, const char*) { return call(); }
CUresult cuModuleGetGlobal(CUdeviceptr* address, size_t* bytes, CUmodule module, const char*) { *bytes = 1; return answer(address, std::bit_cast<CUdeviceptr>(module)); }
CUresult cuFuncGetAttribute(int* value, CUfunction_attribute attribute, CUfunction) { return answer(value, attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK ? 1024 : 0); }
CUresult cuFuncSetAttribute(CUfunction, CUfunction_attribute, int) { return call(); }
CUresult cuLaunchKernel(CUfunction, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, CUstream, void**, void**) { return launch(); }
// clang-format on
