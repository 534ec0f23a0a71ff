#pragma once

#include <string>
#include <vector>

namespace gpuassay::support {

/// Whether a shell pattern matches a whole name. `*` matches slashes too.
bool matches(const std::string& pattern, const std::string& name);
bool matches_any(const std::vector<std::string>& patterns, const std::string& name);
/// Whether `part` is in the text, in any letter case.
bool mentions(const std::string& text, const std::string& part);
/// A pattern that matches just this name.
std::string literal_pattern(const std::string& name);

}  // namespace gpuassay::support
