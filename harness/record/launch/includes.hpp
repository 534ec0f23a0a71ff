#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace gpuassay::launch {

/// What `#line` calls a source. Diagnosis knows a user's lines by it.
inline constexpr const char* source_name = "program";

/// The source with the text of each header that is found beside its includer or in these folders, so that it stands
/// alone. Lines keep their numbers. Headers that are `given` by name come first. Throws std::length_error past
/// `most_bytes`.
std::string with_includes(const std::string& source, const std::vector<std::filesystem::path>& folders,
                          std::size_t most_bytes, const std::map<std::string, std::string>& given = {});

}  // namespace gpuassay::launch
