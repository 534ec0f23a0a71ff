#pragma once

#include <cstddef>
#include <string>

namespace gpuassay::support {

/// Whether standard output, or another descriptor, is a terminal that wants colour.
bool wants_colour(int descriptor = 1);

/// Prints to standard output.
void print(const std::string& text);

/// A line that is rewritten in place, if standard error is a terminal. It is wiped when destroyed.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { show(""); }

  void show(const std::string& text) const noexcept;

 private:
  std::size_t columns_ = 0;
};

}  // namespace gpuassay::support
