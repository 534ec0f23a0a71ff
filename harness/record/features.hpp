#pragma once

// The features of generated programs, whose coverage a hunt reports. docs/kernel-checks.md says what each means.

#include <array>
#include <string_view>

namespace gpuassay::protocol {

inline constexpr auto program_features = std::to_array<std::string_view>(
    {"argument",   "array",       "atomic",   "barrier", "break",   "buffer", "call",        "cast",
     "collective", "constant",    "continue", "double",  "far",     "float",  "full-memory", "gather",
     "goto",       "grid",        "half",     "id",      "if",      "image",  "large",       "local",
     "loop",       "many-groups", "narrow",   "offset",  "pointer", "printf", "restrict",    "return",
     "scatter",    "skeleton",    "struct",   "switch",  "swizzle", "union",  "unoptimised", "vector",
     "version",    "volatile",    "wide"});

}  // namespace gpuassay::protocol
