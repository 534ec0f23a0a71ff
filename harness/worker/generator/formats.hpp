#pragma once

// The conversions of printf. A format is one without its % and its length, such as "+08d".

#include "generator/policy.hpp"

namespace gpuassay::generator {

bool is_conversion_of_real(char letter);

/// Whether the language leaves a driver some choice in its text.
bool is_text_free(char letter);

/// Flags, a width and a precision with which a value is printed exactly.
std::string draw_format(char letter, Dice& dice);

/// What is printed for a value, or if that is free, a pattern for fnmatch. A real conversion gets an eighth of it.
std::string format_field(const std::string& format, Integer value);

}  // namespace gpuassay::generator
