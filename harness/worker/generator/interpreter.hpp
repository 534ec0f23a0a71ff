#pragma once

#include <map>
#include <optional>
#include <variant>

#include "generator/memory.hpp"

namespace gpuassay::generator {

/// What a program leaves.
struct Effects {
  std::map<SymbolId, launch::Bytes> contents = {};  ///< Of each buffer and image that it may write.
  std::map<SymbolId, std::size_t> reach = {};       ///< For each buffer, the bytes of it that it needs.
  std::string printed = {};
  bool is_print_free = false;  ///< As in a launch.
};

/// Runs a program that is well formed.
std::variant<Effects, Undefined> run(const Program& program);

/// Whether a compiler must accept it. What is never run counts too.
bool is_well_formed(const Program& program);

/// Nothing unless it is well formed, its behaviour is defined for its input, and it ends soon.
std::optional<Effects> interpret(const Program& program);

}  // namespace gpuassay::generator
