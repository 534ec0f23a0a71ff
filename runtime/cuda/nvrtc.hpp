#pragma once

#include <string>
#include <vector>

namespace gpuassay::cuda {

struct Compilation {
  std::string ptx;
  std::string cubin;  ///< Empty for a virtual architecture.
  std::string log;
  std::vector<std::string> lowered_names;
};

/// NVIDIA's run-time compiler. It needs no device.
class Nvrtc {
 public:
  /// Opens the library on first use, preferring the driver's own major version. Throws DriverError.
  static const Nvrtc& open(int driver_version);

  /// As CUDA numbers versions: 13000.
  int version() const;
  std::string path() const;
  /// The option for a device: its own architecture, or else the newest virtual one that it can run.
  /// Empty if this compiler has dropped support for the device.
  std::string target_option(int architecture) const;
  /// Throws BuildError with the log. Each of `names` is an expression whose mangled name is wanted.
  Compilation compile(const std::string& source, const std::vector<std::string>& options,
                      const std::vector<std::string>& names = {}) const;

 private:
  struct Calls;
  explicit Nvrtc(const Calls& calls) : calls_(calls) {}

  const Calls& calls_;
};

}  // namespace gpuassay::cuda
