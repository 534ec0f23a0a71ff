#include <cub/device/device_scan.cuh>
#include <stdexcept>
#include <string>

#include "cub_calls.hpp"

namespace gpuassay::bench::cub_calls {
namespace {

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUB failed with ") + cudaGetErrorName(status));
}

}  // namespace

void inclusive_sum_int32(Call& call) {
  check(cudaSetDevice(call.device));
  check(cub::DeviceScan::InclusiveSum(reinterpret_cast<void*>(call.scratch), call.scratch_bytes,
                                      reinterpret_cast<const int*>(call.input), reinterpret_cast<int*>(call.output),
                                      static_cast<int>(call.count), reinterpret_cast<cudaStream_t>(call.stream)));
}

}  // namespace gpuassay::bench::cub_calls
