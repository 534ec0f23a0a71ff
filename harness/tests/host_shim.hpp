#pragma once

// Enough of CUDA for the host's compiler to run generated programs. Each work-item is a coroutine.

#include <ucontext.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <string>
#include <utility>
#include <vector>

#define __global__
#define __device__
#define __noinline__
#define __constant__ const
#define __shared__ static
// The C library has a `ulong` that is another type than CUDA's.
#define ulong cuda_ulong

using std::ceil, std::fabs, std::floor, std::fma, std::fmax, std::fmin, std::rint, std::trunc;

// By value, since an operand may be volatile.
template <class T>
T min(T x, T y) {
  return std::min(x, y);
}
template <class T>
T max(T x, T y) {
  return std::max(x, y);
}

struct Sizes {
  unsigned x, y, z;

  unsigned count() const { return x * y * z; }
  Sizes split(unsigned number) const { return {number % x, number / x % y, number / x / y}; }
};
inline Sizes threadIdx, blockIdx, blockDim, gridDim;
inline ucontext_t scheduler;
inline std::vector<ucontext_t> items(256);
inline unsigned running = 0;
inline bool is_waiting = false;
inline void** arguments = nullptr;
inline std::string printed;

inline void __syncthreads() {
  is_waiting = true;
  swapcontext(&items[running], &scheduler);
}

#define ATOMIC(name, result)          \
  template <class T, class U>         \
  T name(T* p, U given) {             \
    const T x = given;                \
    return std::exchange(*p, result); \
  }
ATOMIC(atomicAdd, *p + x)
ATOMIC(atomicMin, min(*p, x))
ATOMIC(atomicMax, max(*p, x))
ATOMIC(atomicAnd, x&* p)
ATOMIC(atomicOr, *p | x)
ATOMIC(atomicXor, *p ^ x)
ATOMIC(atomicExch, x)
template <class T>
T atomicCAS(T* p, T expected, T x) {
  return std::exchange(*p, *p == expected ? x : *p);
}

template <class... Values>
void print(const char* format, Values... values) {
  char text[2048];
  std::snprintf(text, sizeof(text), format, values...);
  printed += text;
}
#define printf print

template <class... Parameters>
void call(void (*kernel)(Parameters...)) {
  [&]<std::size_t... places>(std::index_sequence<places...>) {
    kernel(*static_cast<Parameters*>(arguments[places])...);
  }
  (std::index_sequence_for<Parameters...>());
}

/// `entry` calls a kernel through `call`. Gives what it printed.
extern "C" const char* launch(void (*entry)(), void** values, const Sizes* groups, const Sizes* local) {
  constexpr std::size_t stack_bytes = 1 << 18;
  static std::vector<char> stacks(items.size() * stack_bytes);
  arguments = values;
  gridDim = *groups;
  blockDim = *local;
  printed.clear();
  for (unsigned group = 0; group < gridDim.count(); ++group) {
    blockIdx = gridDim.split(group);
    for (unsigned own = 0; own < blockDim.count(); ++own) {
      getcontext(&items[own]);
      items[own].uc_stack = {.ss_sp = &stacks[own * stack_bytes], .ss_flags = 0, .ss_size = stack_bytes};
      items[own].uc_link = &scheduler;
      makecontext(&items[own], entry, 0);
    }
    do {
      is_waiting = false;
      for (running = 0; running < blockDim.count(); ++running) {
        threadIdx = blockDim.split(running);
        swapcontext(&scheduler, &items[running]);
      }
    } while (is_waiting);
  }
  return printed.c_str();
}
