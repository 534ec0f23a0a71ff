#pragma once

#include <string_view>

namespace gpuassay::suite {

/// The text of one of the KERNELS of gpuassay_add_suite, by its file name. Throws std::logic_error for another.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay::suite
