#pragma once

#include <cstddef>
#include <stdexcept>
#include <string>

#include "gpuassay/export.hpp"

namespace gpuassay {

/// The base of every error that the runtime raises.
class GPUASSAY_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call was wrong. Nothing was changed, and the context is still usable.
class GPUASSAY_API ArgumentError : public Error {
 public:
  using Error::Error;
};

/// The device lacks a feature. Only its stated capabilities lead here, never a failed driver call.
class GPUASSAY_API Unsupported : public Error {
 public:
  using Error::Error;
};

/// A program did not compile or load. The message carries the compiler's log, once.
class GPUASSAY_API BuildError : public Error {
 public:
  using Error::Error;
};

/// A driver call failed. The message names the call and its status.
class GPUASSAY_API DriverError : public Error {
 public:
  using Error::Error;
};

/// The device failed for good. Every later call on its context raises this again.
class GPUASSAY_API DeviceLost : public DriverError {
 public:
  using DriverError::DriverError;
};

/// An allocation did not fit.
class GPUASSAY_API OutOfMemory : public Error {
 public:
  /// The ledger at the moment of the refusal.
  struct Figures {
    std::size_t asked_bytes = 0;
    std::size_t live_bytes = 0;
    std::size_t allowed_bytes = 0;
  };

  explicit OutOfMemory(const std::string& message) : Error(message) {}
  OutOfMemory(const std::string& message, Figures figures) : Error(message), figures_(figures) {}

  /// All zero when the driver ran out during a call that allocates nothing of ours.
  const Figures& figures() const noexcept { return figures_; }

 private:
  Figures figures_;
};

}  // namespace gpuassay
