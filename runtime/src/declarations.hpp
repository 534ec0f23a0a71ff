#pragma once

// Struct declarations as device source. Each is a block of lines behind a guard that is named for the struct.

#include <string>
#include <string_view>

#include "gpuassay/error.hpp"

namespace gpuassay::detail {

inline constexpr std::string_view declaration_start = "#ifndef GA_DECLARED_";
inline constexpr std::string_view declaration_end = "#endif\n";

/// Appends those of the declarations that `source` lacks. Another struct of the same name is an ArgumentError.
inline void append_declarations(std::string& source, std::string_view declarations) {
  while (!declarations.empty()) {
    const std::string_view block = declarations.substr(0, declarations.find(declaration_end) + declaration_end.size());
    declarations.remove_prefix(block.size());
    if (source.find(block) != std::string::npos) continue;
    const std::string_view guard = block.substr(0, block.find('\n') + 1);
    if (source.find(guard) != std::string::npos) {
      const std::string name(guard.substr(declaration_start.size(), guard.size() - declaration_start.size() - 1));
      throw ArgumentError("two different structs are named " + name + "; rename one");
    }
    source += block;
  }
}

}  // namespace gpuassay::detail
