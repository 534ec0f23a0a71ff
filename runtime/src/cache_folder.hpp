#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace gpuassay::detail {

/// $XDG_CACHE_HOME, or else .cache in an existing $HOME.
std::optional<std::filesystem::path> user_cache_folder();

/// Makes the folder if need be, and says whether a file can be made in it.
bool prepare_writable_folder(const std::filesystem::path& folder);

/// Says on standard error that nothing built will be kept, once in a process.
void notice_no_cache(const std::optional<std::filesystem::path>& folder);

/// A regular file's contents, or none if it cannot be read.
std::optional<std::string> read_file(const std::filesystem::path& file);

}  // namespace gpuassay::detail
