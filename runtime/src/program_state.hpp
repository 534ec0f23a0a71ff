#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <string_view>

#include "backend.hpp"

namespace gpuassay::detail {

/// What the copies of a Program share.
struct ProgramState {
  backend::Source source;  ///< Without text if it was loaded from a binary.
  std::unique_ptr<backend::Module> module;
  std::vector<Signature> signatures;
  bool from_cache = false;
  mutable std::mutex log_mutex;
  mutable std::optional<std::string> log;
};

/// What the copies of a Kernel share.
struct KernelState {
  std::shared_ptr<const ProgramState> program;
  const Signature& signature;
  std::unique_ptr<backend::Kernel> kernel;
};

/// Loads the program from the disk cache, or else builds it and stores it there.
std::shared_ptr<const ProgramState> build_program(ContextState& context, backend::Source source);

/// Loads what Program::binary gave.
std::shared_ptr<const ProgramState> load_program(ContextState& context, std::string_view bytes);

}  // namespace gpuassay::detail
