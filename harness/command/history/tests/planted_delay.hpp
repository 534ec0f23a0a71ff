#pragma once

#include <chrono>
#include <cstdlib>
#include <functional>

/// The work, which GPUASSAY_TEST_DELAY lengthens by a share of its own time, such as 0.3.
inline std::function<void()> with_planted_delay(const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  const char* setting = std::getenv("GPUASSAY_TEST_DELAY");
  const double share = setting != nullptr ? std::strtod(setting, nullptr) : 0;
  return [=] {
    const auto start = Clock::now();
    work();
    const auto end = start + (Clock::now() - start) * (1 + share);
    while (Clock::now() < end) {
    }
  };
}
