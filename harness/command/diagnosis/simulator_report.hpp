#pragma once

// Oclgrind's report of a kernel that did what is not defined.

#include <cstddef>
#include <string>
#include <vector>

namespace gpuassay::diagnosis {

struct SimulatorReport {
  struct Place {
    std::string file;  ///< As the `#line` before it names it.
    std::size_t line = 0;

    auto operator<=>(const Place&) const = default;
  };

  std::string heading = {};  ///< Such as "Invalid read of size 4 at global memory address 0x1000000000010".
  std::string kernel = {};
  std::vector<Place> places = {};  ///< In the order of the source, once each. A race may have two.

  /// The first report in a worker's log that names a kernel. Without one, it is empty.
  static SimulatorReport first_in(const std::string& log);
};

/// The text without Oclgrind's quotations of the source. It counts their lines without regard to `#line`, and so quotes
/// the prelude.
std::string without_quotations(const std::string& text);

}  // namespace gpuassay::diagnosis
