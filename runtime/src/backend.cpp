#include "backend.hpp"

#include "gpuassay/error.hpp"
#include "process_state.hpp"

namespace gpuassay::backend {

void Session::require_usable() const {
  detail::require_driver_access();
  if (lost_.load(std::memory_order_acquire)) {
    loss_.raise(DeviceLost("the device was lost earlier, so this context is unusable: " + loss_.describe()));
  }
}

void Session::lose(const FailedCall& reason) {
  std::call_once(losing_, [&] {
    loss_ = reason;
    lost_.store(true, std::memory_order_release);
  });
  reason.raise(DeviceLost(reason.describe() + "; the device is lost, and its context is unusable"));
}

}  // namespace gpuassay::backend
