#pragma once

// The text of a file of TOML, made sure to be safe for the parser.

#include <filesystem>
#include <string>

namespace gpuassay::support {

/// Throws a UsageError if it cannot be read, has more than `most_bytes`, is not text, or may nest too deeply.
std::string read_toml_text(const std::filesystem::path& file, std::size_t most_bytes);

/// Whether a line has few enough dots for `read_toml_text`.
bool has_few_dots(std::string_view line);

}  // namespace gpuassay::support
