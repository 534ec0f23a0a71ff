#pragma once

// Enough of CUDA for the host's compiler to run generated programs. Each work-item is a coroutine.

#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <vector>

#define __global__
#define __device__
#define __noinline__
#define __shared__ static
// The C library has a `ulong` that is another type than CUDA's.
#define ulong cuda_ulong

using std::fabs, std::floor, std::fmin, std::max, std::min;
using Kernel = void (*)(const unsigned long long*, unsigned long long*);

struct uint4 {
  unsigned x, y, z, w;
};
inline uint4 threadIdx, blockIdx, blockDim;
inline ucontext_t scheduler;
inline std::vector<ucontext_t> items(256);

inline uint4 make_uint4(unsigned x, unsigned y, unsigned z, unsigned w) {
  return {x, y, z, w};
}
inline unsigned long long __umul64hi(unsigned long long x, unsigned long long y) {
  return static_cast<unsigned __int128>(x) * y >> 64;
}
inline int __popc(unsigned x) {
  return __builtin_popcount(x);
}
inline int __clz(int x) {
  return x == 0 ? 32 : __builtin_clz(x);
}

inline bool is_waiting = false;
inline void __syncthreads() {
  is_waiting = true;
  swapcontext(&items[threadIdx.x], &scheduler);
}

extern "C" void launch(Kernel kernel, const unsigned long long* in, unsigned long long* out, unsigned groups,
                       unsigned size) {
  constexpr std::size_t stack_bytes = 1 << 16;
  static std::vector<char> stacks(items.size() * stack_bytes);
  blockDim.x = size;
  for (blockIdx.x = 0; blockIdx.x < groups; ++blockIdx.x) {
    for (unsigned id = 0; id < size; ++id) {
      getcontext(&items[id]);
      items[id].uc_stack = {.ss_sp = &stacks[id * stack_bytes], .ss_flags = 0, .ss_size = stack_bytes};
      items[id].uc_link = &scheduler;
      makecontext(&items[id], reinterpret_cast<void (*)()>(kernel), 2, in, out);
    }
    do {
      is_waiting = false;
      for (threadIdx.x = 0; threadIdx.x < size; ++threadIdx.x) {
        swapcontext(&scheduler, &items[threadIdx.x]);
      }
    } while (is_waiting);
  }
}
