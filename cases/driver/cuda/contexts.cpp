// CUDA's contexts and threads, its entry points, and what works after an error.

#include <future>

#include "driver/cuda/cuda_case.hpp"

namespace gpuassay::cases {
namespace {

// clang-format off
#define REFUSES(call, status, ...) []([[maybe_unused]] CudaApiCase& it, [[maybe_unused]] CUdeviceptr target) { RAW(call).refuses(status, __VA_ARGS__); }
const std::map<std::string, void (*)(CudaApiCase&, CUdeviceptr)> mistakes{
    {"empty_allocation", REFUSES(cuMemAlloc, CUDA_ERROR_INVALID_VALUE, &target, 0)},
    {"huge_allocation", REFUSES(cuMemAlloc, CUDA_ERROR_OUT_OF_MEMORY, &target, std::size_t{1} << 46)},
    {"free_inside", REFUSES(cuMemFree, CUDA_ERROR_INVALID_VALUE, target + 4)},
    {"unknown_pointer", REFUSES(cuPointerGetAttribute, CUDA_ERROR_INVALID_VALUE, &target, CU_POINTER_ATTRIBUTE_RANGE_SIZE, 64)},
    {"not_registered", REFUSES(cuMemHostUnregister, CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED, it.items)},
    {"unknown_device", REFUSES(cuDeviceGet, CUDA_ERROR_INVALID_DEVICE, std::array<CUdevice, 1>{}, 9999)},
    {"unknown_kernel", REFUSES(cuModuleGetFunction, CUDA_ERROR_NOT_FOUND, std::array<CUfunction, 1>{}, it.module(), "absent")},
    {"block_too_large", REFUSES(cuLaunchKernel, CUDA_ERROR_INVALID_VALUE, it.function("step_up"), 1, 1, 1, 4096, 1, 1, 0, it.stream(), addresses(target, 1))},
    {"empty_grid", REFUSES(cuLaunchKernel, CUDA_ERROR_INVALID_VALUE, it.function("step_up"), 0, 1, 1, 1, 1, 1, 0, it.stream(), addresses(target, 1))},
    {"too_much_shared", REFUSES(cuLaunchKernel, CUDA_ERROR_INVALID_VALUE, it.function("step_up"), 1, 1, 1, 1, 1, 1, 1 << 24, it.stream(), addresses(target, 1))}};
// clang-format on

}  // namespace

CUDA_CASE(context_of_thread,
          on_cuda(raw::queues,
                  "Each thread has its own current context, and threads can share one with its memory and streams "
                  "(cuCtxSetCurrent, cuCtxGetCurrent).")) {
  warm_up();
  const auto target = buffer(items);
  CUcontext shared = RAW(cuCtxGetCurrent).get();
  step(stream(), target, 1);
  std::async(std::launch::async, [&] {
    ANSWER_IS(RAW(cuCtxGetCurrent).get(), nullptr);
    CUdeviceptr none = 0;
    RAW(cuMemAlloc).refuses(CUDA_ERROR_INVALID_CONTEXT, &none, 4);
    RAW(cuCtxSetCurrent)(shared);
    step(stream(), target, 2);
    RAW(cuCtxSetCurrent)();
  }).get();
  ANSWER_IS(RAW(cuCtxGetCurrent).get(), shared);
  expect_contents(target, stepped({1, 2}));
}

CUDA_CASE(second_context,
          on_cuda(raw::extras,
                  "A new context goes on top of the thread's stack, and destroying it pops it and harms "
                  "no other (cuCtxCreate, cuCtxDestroy).")
              .needs(context_bytes)) {
  require(ask(CU_DEVICE_ATTRIBUTE_COMPUTE_MODE) == CU_COMPUTEMODE_DEFAULT, "room for a second context");
  const auto target = buffer(items);
  CUcontext primary = RAW(cuCtxGetCurrent).get();
  {
#if CUDA_VERSION >= 13000
    const auto second = own(RAW(cuCtxCreate).get(nullptr, 0, id()), RAW(cuCtxDestroy));
#else
    const auto second = own(RAW(cuCtxCreate).get(0, id()), RAW(cuCtxDestroy));
#endif
    ANSWER_IS(RAW(cuCtxGetCurrent).get(), second.get());
    // The context takes these with it.
    const CUdeviceptr inner = RAW(cuMemAlloc).get(bytes);
    CUfunction kernel = RAW(cuModuleGetFunction).get(RAW(cuModuleLoadData).get(binary()), "step_up");
    RAW(cuMemcpyPeer)(inner, second, target, primary, bytes);
    step(nullptr, inner, 1, kernel);
    RAW(cuMemcpyPeer)(target, primary, inner, second, bytes);
    RAW(cuCtxSynchronize)();
  }
  ANSWER_IS(RAW(cuCtxGetCurrent).get(), primary);
  step(stream(), target, 2);
  expect_contents(target, stepped({1, 2}));
}

CUDA_CASE(primary_context,
          on_cuda(raw::extras,
                  "A device has one primary context, which stays active until its last release "
                  "(cuDevicePrimaryCtxRetain, cuDevicePrimaryCtxRelease, cuDevicePrimaryCtxGetState).")) {
  const auto target = buffer(items);
  ANSWER_IS(RAW(cuDevicePrimaryCtxRetain).get(id()), RAW(cuCtxGetCurrent).get());
  RAW(cuDevicePrimaryCtxRelease)(id());
  unsigned flags = 0;
  int is_active = 0;
  RAW(cuDevicePrimaryCtxGetState)(id(), &flags, &is_active);
  ANSWER_IS(is_active, 1);
  expect_contents(target, items);
}

CUDA_CASE(
    device_identity,
    on_cuda(raw::extras,
            "A device is found again by its address on the bus, also after another cuInit (cuDeviceGetByPCIBusId).")) {
  RAW(cuInit)();
  std::string address(32, '\0');
  RAW(cuDeviceGetPCIBusId)(address, address.size(), id());
  ANSWER_IS(RAW(cuDeviceGetByPCIBusId).get(address), id());
  ANSWER_IS(RAW(cuCtxGetDevice).get(), id());
}

CUDA_CASE(entry_point, on_cuda(raw::extras,
                               "An entry point is given in the version that is asked for, and an unknown one is "
                               "reported as missing (cuGetProcAddress).")) {
  const auto target = poisoned(bytes);
  void* found = nullptr;
  CUdriverProcAddressQueryResult status{};
  RAW(cuGetProcAddress)("cuMemcpyHtoDAsync", &found, 12000, 0, &status);
  if (found == nullptr) throw std::runtime_error("cuGetProcAddress did not find cuMemcpyHtoDAsync");
  raw::check(reinterpret_cast<decltype(&cuMemcpyHtoDAsync)>(found)(target, items.bytes().data(), bytes, stream()),
             "cuMemcpyHtoDAsync");
  expect_contents(target, items);
  RAW(cuGetProcAddress).status("cuNoSuchCall", &found, 12000, 0, &status);
  ANSWER_IS(status, CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND);
}

CUDA_CASE(cuda_error, on_cuda(raw::bad_arguments,
                              "A wrong call gives the status that its page lists, and the context goes on working "
                              "(CUDA's Driver API, under the call that the message names).")
                          .quick({rows_of("mistake", mistakes)})) {
  const auto target = buffer(items);
  mistakes.at(text("mistake"))(*this, target);
  step(stream(), target, 1);
  expect_contents(target, stepped({1}));
}

CUDA_CASE(error_names, on_cuda(raw::extras, "A status has its name, and an unknown one is refused (cuGetErrorName).")) {
  const char* name = nullptr;
  RAW(cuGetErrorName)(CUDA_ERROR_OUT_OF_MEMORY, &name);
  ANSWER_IS(std::string(name), "CUDA_ERROR_OUT_OF_MEMORY");
  RAW(cuGetErrorName).refuses(CUDA_ERROR_INVALID_VALUE, static_cast<CUresult>(998), &name);
}

// It is in the full tier, because the kernel's log notes the fault, and monitors may take that for a failing card.
CUDA_CASE(fault_is_sticky, on_cuda(raw::misuse,
                                   "After a kernel has faulted, all further work in its context gives the same error "
                                   "(CUresult, CUDA_ERROR_LAUNCH_FAILED).")
                               .full({})
                               .in_own_process()) {
  RAW(cuLaunchKernel)(function("trap"), 1, 1, 1, 1, 1, 1, 0, stream());
  const CUresult fault = RAW(cuStreamSynchronize).status(stream());
  if (fault == CUDA_SUCCESS) throw std::runtime_error("a kernel trapped, and no error came of it");
  CUdeviceptr none = 0;
  RAW(cuMemAlloc).refuses(fault, &none, 4);
}

}  // namespace gpuassay::cases
