#pragma once

// Twenty real launches, of which GPUASSAY_TEST_EXTRA gives one more work: "hash/14=0.1" is a tenth more for that one.

#include <array>
#include <functional>
#include <string>

#include "gpuassay/gpuassay.hpp"
#include "gpuassay/host_array.hpp"

namespace gpuassay::planted {

inline constexpr std::array kernels{"hash", "stencil", "gather", "product"};
inline constexpr std::array powers{14, 15, 16, 17, 18};

/// `name` is such as "hash/14", for which the arrays have 2^14 items.
std::function<void()> prepare(const DeviceInfo& device, const Kernel& kernel, const std::string& name, const Array& out,
                              const Array& in);

HostArray expected(const std::string& kernel, const HostArray& input);

}  // namespace gpuassay::planted
