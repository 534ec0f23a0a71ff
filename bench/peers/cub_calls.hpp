#pragma once

// CUB behind plain C++, so that nvcc compiles nothing else.

#include <cstddef>
#include <cstdint>
#include <string>

namespace gpuassay::bench::cub_calls {

/// A call's device addresses and stream. With no scratch, a call only sets `scratch_bytes`.
struct Call {
  int device = 0;
  std::uintptr_t stream = 0;
  std::uintptr_t scratch = 0;
  std::size_t scratch_bytes = 0;
  std::uintptr_t input = 0;
  std::uintptr_t output = 0;
  std::uintptr_t keys = 0;  ///< Bytes.
  int count = 0;
};

/// Throws std::runtime_error if CUDA fails.
using Algorithm = void (*)(Call& call);

Algorithm inclusive_sum(const std::string& dtype);
/// Null if this CUB has no scan with the same bits in every run.
Algorithm same_bits_sum_float32();
void sum_by_key_int32(Call& call);
void inclusive_xor_int32(Call& call);
void sum_int32(Call& call);

}  // namespace gpuassay::bench::cub_calls
