#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "gpuassay/kernel.hpp"

namespace gpuassay {

namespace detail {
struct ProgramState;
}

struct BuildOptions {
  std::vector<std::string> include_dirs = {};
  std::vector<std::string> flags = {};  ///< For the device's compiler, one in each string: "-DSIZE=4".
};

/// Kernels built for one context.
class GPUASSAY_API Program {
 public:
  /// The kernel of this name, on the context's default queue.
  Kernel kernel(const std::string& name) const;
  std::vector<std::string> kernel_names() const;
  /// What the compiler said. A successful build prints nothing by itself.
  std::string log() const;
  /// Whether it was loaded rather than compiled.
  bool from_cache() const noexcept;
  /// The binary with its signatures and a checksum, for Context::load_program.
  std::vector<std::byte> binary() const;
  /// Writes the start of a `__constant__` or `__device__` variable, in order with the default queue.
  void write_symbol(const std::string& name, std::span<const std::byte> data) const;

  /// For the runtime's own use.
  Program(Queue queue, std::shared_ptr<const detail::ProgramState> state);

 private:
  Queue queue_;
  std::shared_ptr<const detail::ProgramState> state_;
};

}  // namespace gpuassay
