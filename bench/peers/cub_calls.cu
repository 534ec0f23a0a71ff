#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
#include <map>
#include <stdexcept>

#include "cub_calls.hpp"

namespace gpuassay::bench::cub_calls {
namespace {

struct Xor {
  __device__ int operator()(int a, int b) const { return a ^ b; }
};

void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUB failed with ") + cudaGetErrorName(status));
}

// Gives `algorithm` the call's pointers as their types. A 32-bit count lets CUB use its faster offsets.
template <class T, class Algorithm>
void run(Call& call, Algorithm algorithm) {
  check(cudaSetDevice(call.device));
  check(algorithm(reinterpret_cast<void*>(call.scratch), call.scratch_bytes, reinterpret_cast<const T*>(call.input),
                  reinterpret_cast<T*>(call.output), call.count, reinterpret_cast<cudaStream_t>(call.stream)));
}

template <class T>
void inclusive_sum_of(Call& call) {
  run<T>(call, [](auto&&... arguments) { return cub::DeviceScan::InclusiveSum(arguments...); });
}

}  // namespace

Algorithm inclusive_sum(const std::string& dtype) {
  const std::map<std::string, Algorithm> by_type{
      {"uint8", inclusive_sum_of<std::uint8_t>}, {"uint16", inclusive_sum_of<std::uint16_t>},
      {"int32", inclusive_sum_of<std::int32_t>}, {"int64", inclusive_sum_of<std::int64_t>},
      {"float32", inclusive_sum_of<float>},      {"float64", inclusive_sum_of<double>}};
  return by_type.at(dtype);
}

void inclusive_xor_int32(Call& call) {
  run<int>(call, [](void* scratch, std::size_t& bytes, const int* input, int* output, int count, cudaStream_t stream) {
    return cub::DeviceScan::InclusiveScan(scratch, bytes, input, output, Xor(), count, stream);
  });
}

void sum_int32(Call& call) {
  run<int>(call, [](auto&&... arguments) { return cub::DeviceReduce::Sum(arguments...); });
}

}  // namespace gpuassay::bench::cub_calls
