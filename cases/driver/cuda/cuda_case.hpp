#pragma once

#include <map>

#include "driver/stepping.hpp"
#include "raw/cuda.hpp"

/// Defines the cases driver/NAME/..., which are about CUDA alone.
#define CUDA_CASE(name, ...) GPUASSAY_CASE_WITH(CudaApiCase, driver, name, __VA_ARGS__)

namespace gpuassay::cases {

using raw::on_cuda;
using raw::own;

/// What one more context takes of a card's memory.
inline constexpr std::size_t context_bytes = 640 * MiB;

/// The addresses of a kernel's arguments, as a launch takes them. They last until the end of the statement.
template <class... Values>
std::array<void*, sizeof...(Values)> addresses(const Values&... values) {
  return {const_cast<Values*>(&values)...};
}

inline CUdeviceptr address_of(const void* host) {
  return std::bit_cast<CUdeviceptr>(host);
}

/// Adds the kernels of api.cu.
class CudaApiCase : public Stepping<raw::CudaCase> {
 public:
  using Stepping::Stepping;
  // A case's memory must not go while its work is still queued.
  ~CudaApiCase() override { RAW(cuCtxSynchronize).status(); }

  /// It is compiled once for all of a worker's cases.
  const cuda::Compilation& compiled() const {
    static const cuda::Compilation done = cuda().translate(std::string(embedded("api.cu")), "");
    return done;
  }
  const std::string& binary() const { return compiled().cubin.empty() ? compiled().ptx : compiled().cubin; }
  CUmodule module() {
    if (!module_) module_ = driver().load(binary());
    return module_;
  }
  CUfunction function(const char* name) { return RAW(cuModuleGetFunction).get(module(), name); }

  /// Enqueues `step_up`, or another kernel with its parameters.
  void step(CUstream on, CUdeviceptr target, int amount, CUfunction kernel = nullptr) {
    RAW(cuLaunchKernel)
    (kernel != nullptr ? kernel : function("step_up"), 1, 1, 1, count, 1, 1, 0, on, addresses(target, amount));
  }
  /// Loads `step_up` now. Loading it at its first launch might wait for other streams, and so hide a missing wait.
  void warm_up() {
    const auto scratch = poisoned(bytes);
    step(stream(), scratch, 0);
    cuda().finish();
  }

 private:
  Handle<CUmodule> module_;
};

}  // namespace gpuassay::cases
