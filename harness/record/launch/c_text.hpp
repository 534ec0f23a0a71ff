#pragma once

// Pieces of C source.

#include <map>
#include <string>
#include <vector>

namespace gpuassay::launch {

/// A string literal.
std::string c_string(std::string_view text);

/// On as many lines as it takes to have `usual` pieces on each, but on no more than `most_lines`.
std::string lay_out(const std::vector<std::string>& pieces, std::size_t usual, std::size_t most_lines);

/// A line that starts with "[tag]" is kept only if the tag is used. Each "@name@" is replaced, in one pass.
std::string fill(const std::string& pattern, const std::map<std::string, bool>& tags,
                 const std::map<std::string, std::string>& values);

}  // namespace gpuassay::launch
