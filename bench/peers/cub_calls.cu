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

struct Same {
  __device__ bool operator()(std::uint8_t a, std::uint8_t b) const { return a == b; }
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

#if CUB_VERSION >= 300500
// This scan takes its scratch only from a memory resource. One that lends the call's keeps allocation out of the time.
struct Scratch {
  void* allocate_sync(std::size_t bytes, std::size_t /*alignment*/ = 0) const {
    if (bytes > size) throw std::runtime_error("CUB wants more scratch than it was given");
    return start;
  }
  void* allocate(cuda::stream_ref /*stream*/, std::size_t bytes, std::size_t /*alignment*/ = 0) const {
    return allocate_sync(bytes);
  }
  void deallocate_sync(void* /*start*/, std::size_t /*bytes*/, std::size_t /*alignment*/ = 0) const {}
  void deallocate(cuda::stream_ref /*stream*/, void* /*start*/, std::size_t /*bytes*/,
                  std::size_t /*alignment*/ = 0) const {}
  bool operator==(const Scratch& other) const { return start == other.start; }
  bool operator!=(const Scratch& other) const { return start != other.start; }

  void* start;
  std::size_t size;
};

namespace execution = cuda::std::execution;
using Memory = execution::prop<cuda::mr::get_memory_resource_t, Scratch>;

void same_bits_sum(Call& call) {
  run<float>(call,
             [](void* scratch, std::size_t& bytes, const float* input, float* output, int count, cudaStream_t stream) {
               if (scratch == nullptr)
                 return cub::DeviceScan::InclusiveSum(scratch, bytes, input, output, count, stream);
               const auto repeats = cuda::execution::require(cuda::execution::determinism::run_to_run);
               const execution::env<cuda::stream_ref, Memory, std::decay_t<decltype(repeats)>> settings{
                   stream, Memory{{}, {scratch, bytes}}, repeats};
               return cub::DeviceScan::InclusiveSum(input, output, count, settings);
             });
  // It cannot be asked how much it needs, so it gets twice what the default scan does.
  if (call.scratch == 0) call.scratch_bytes *= 2;
}
#else
constexpr Algorithm same_bits_sum = nullptr;
#endif

}  // namespace

Algorithm same_bits_sum_float32() {
  return same_bits_sum;
}

void sum_by_key_int32(Call& call) {
  run<int>(call, [&](void* scratch, std::size_t& bytes, const int* input, int* output, int count, cudaStream_t stream) {
    const auto* keys = reinterpret_cast<const std::uint8_t*>(call.keys);
    return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, keys, input, output, count, Same(), stream);
  });
}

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
