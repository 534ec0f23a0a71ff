#pragma once

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

#include "gpuassay/error.hpp"

namespace gpuassay::detail {

inline bool is_word_character(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_';
}

/// Refuses a name that cannot stand in kernel source. `role` says what it names.
inline void require_identifier(const std::string& name, std::string_view role) {
  const bool is_identifier = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                             std::all_of(name.begin(), name.end(), is_word_character);
  if (is_identifier && !name.starts_with("ga_") && !name.starts_with("GA_")) return;
  throw ArgumentError("\"" + name + "\" cannot name " + std::string(role) +
                      ": use a C identifier that does not start with ga_");
}

}  // namespace gpuassay::detail
