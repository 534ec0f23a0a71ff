#pragma once

#include <string>
#include <string_view>

namespace gpuassay::opencl {

/// The log of a compiler that ignores `#line`, with each "<kernel>:N:" as the directives in `source` name that line.
std::string with_named_lines(std::string_view log, std::string_view source);

}  // namespace gpuassay::opencl
