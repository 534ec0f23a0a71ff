#pragma once

// OpenCL C as words, with no preprocessing. What is read from it errs on the side of finding a thing.

#include <map>
#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace gpuassay::replay {

struct Token {
  enum class Kind : std::uint8_t { name, number, text, sign, comment };

  Kind kind;
  std::string_view spelling;  ///< A part of the source.
  std::size_t directive;      ///< Counts the preprocessor's lines from 1, or is 0 outside them.
};

std::vector<Token> tokens_of(std::string_view source);
std::set<std::string> names_in(std::string_view source);
std::string renamed(std::string_view source, const std::map<std::string, std::string>& names);

std::vector<std::string> kernels_in(std::string_view source);
/// The source without its comments, and without the functions that the kernel does not reach. It may no longer build.
std::string cut_to(std::string_view source, const std::string& kernel);

/// What a `typedef` makes of a type's name, as far as there is only one.
std::string resolve_type(std::string_view source, std::string name);

/// The text of a line, as `#line` counts and names them, without its indentation.
std::string line_of(const std::string& source, const std::string& file, std::size_t number);

}  // namespace gpuassay::replay
