#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <optional>

#include "gpuassay/gpuassay.hpp"
#include "gpuassay/scratch.hpp"

namespace gpuassay {

/// The text of a kernel that the build embedded in the tests, by its file name.
std::string_view embedded(std::string_view name);

/// A test on the device that GPUASSAY_TEST_DEVICE names (PoCL by default), with an empty folder. It is skipped
/// if that device is not there.
class OnDevice : public testing::Test {
 protected:
  void SetUp() override {
    const char* chosen = std::getenv("GPUASSAY_TEST_DEVICE");
    id = chosen != nullptr ? chosen : "opencl:pocl:0";
    try {
      device_ = find_device(id);
    } catch (const ArgumentError& error) {
      if (chosen != nullptr) throw;
      GTEST_SKIP() << error.what();
    }
  }

  // NOLINTNEXTLINE(bugprone-unchecked-optional-access): without a device, SetUp ends the test.
  const Device& device() const { return device_.value(); }
  /// Quicker than one with a cache, since saving a binary makes PoCL compile each kernel a second time.
  Context plain_context() const { return Context(device(), {.cache = {.enabled = false}}); }
  Context cached_context(std::size_t max_bytes = 256 * MiB) const {
    return Context(device(), {.cache = {.directory = folder, .max_bytes = max_bytes}});
  }

  std::string id;
  ScratchFolder scratch;
  std::filesystem::path folder = scratch.path();

 private:
  std::optional<Device> device_;
};

/// The message of the `Expected` that `action` throws, or nothing.
template <class Expected, class Action>
std::string message_of(Action action) {
  try {
    action();
  } catch (const Expected& error) {
    return error.what();
  }
  return "";
}

}  // namespace gpuassay
