#pragma once

// How a test steers a driver that fails on request: the OpenCL layer, or the stand-in for libcuda.

#include <atomic>

struct FaultControl {
  std::atomic<long> calls = 0;         ///< Calls so far, of those that may fail.
  std::atomic<long> failing_call = 0;  ///< Which of them fails, counted from 1. With 0, none does.
  std::atomic<int> status = 0;         ///< What it fails with.
  std::atomic<bool> persists = false;  ///< Whether all later ones fail too.
  std::atomic<long> live_objects = 0;  ///< Made, and not yet released.

  bool fails_now() {
    const long call = ++calls;
    return failing_call > 0 && (persists ? call >= failing_call : call == failing_call);
  }
};

extern "C" __attribute__((visibility("default"))) FaultControl* gpuassay_fault_control();
