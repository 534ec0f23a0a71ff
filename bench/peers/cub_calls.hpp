#pragma once

// CUB behind plain C++, so that nvcc compiles nothing else.

#include <cstddef>
#include <cstdint>

namespace gpuassay::bench::cub_calls {

/// A call's device addresses and stream. With no scratch, a call only sets `scratch_bytes`.
struct Call {
  int device = 0;
  std::uintptr_t stream = 0;
  std::uintptr_t scratch = 0;
  std::size_t scratch_bytes = 0;
  std::uintptr_t input = 0;
  std::uintptr_t output = 0;
  std::int64_t count = 0;
};

/// Throws std::runtime_error if CUDA fails.
void inclusive_sum_int32(Call& call);

}  // namespace gpuassay::bench::cub_calls
