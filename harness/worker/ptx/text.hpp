#pragma once

#include <string_view>

namespace gpuassay::ptx {

/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::ptx
