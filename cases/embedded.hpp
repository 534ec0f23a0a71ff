#pragma once

#include <string_view>

namespace gpuassay::cases {

/// The source of a file in a folder kernels/, by its name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::cases
