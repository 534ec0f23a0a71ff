#pragma once

#include <optional>
#include <string>

#include "backend.hpp"

namespace gpuassay::detail {

/// The names and contents of every file that `source` might include, for a cache key. None where the source
/// alone cannot tell what it will compile to, as with an include named by a macro.
std::optional<std::string> collect_includes(const backend::Source& source);

}  // namespace gpuassay::detail
