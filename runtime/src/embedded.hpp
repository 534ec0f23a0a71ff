#pragma once

#include <string_view>

namespace gpuassay {

/// The text of a file that the build embedded in this target, by its file name.
std::string_view embedded(std::string_view name);

}  // namespace gpuassay
