#pragma once

// The ways in which a device can copy.

#include <functional>
#include <string_view>
#include <vector>

#include "gpuassay/fixture.hpp"

namespace gpuassay::timing {

/// The text of copy.cl.
std::string_view embedded(std::string_view name);

/// How the kernels that go by parts, as in copy.cl, share out some bytes.
struct Parts {
  Parts(const DeviceInfo& device, std::size_t bytes);

  /// Whether its work-items are threads that can run long loops.
  static bool suit(const DeviceInfo& device) { return device.kind == DeviceKind::cpu && device.long_loops; }

  std::int64_t lines;  ///< In each part.
  std::int64_t items;  ///< In groups of one.
};

/// The driver's copy, and then those of kernels. Both arrays are contiguous uint64, and must outlive them.
std::vector<std::function<void()>> copies(const Context& context, const Array& to, const Array& from);

}  // namespace gpuassay::timing
