#pragma once

#include "sequences/script.hpp"

namespace gpuassay::sequences {

/// What a reproducer needs to know of an API.
struct Frame {
  std::string_view text;  ///< Its includes, and a function `find_device` that sets the script's first variables.
  std::string device;     ///< The name of the device to find.
  std::vector<std::string> remarks = {};
  int repeats = 1;
};

/// The driver calls of a script as C, one on each line.
std::string list_calls(const Script& script);

/// A C program that does all that the script does.
std::string write_program(const Script& script, const Frame& frame);

namespace files {
/// The text of a file that the build embedded, by its name.
std::string_view embedded(std::string_view name);
}  // namespace files

}  // namespace gpuassay::sequences
