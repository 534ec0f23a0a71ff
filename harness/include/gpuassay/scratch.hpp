#pragma once

// Files and processes of a case's own.

#include <filesystem>
#include <functional>
#include <optional>
#include <string>

namespace gpuassay {

/// A new folder, which is removed with all that is in it.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder();

  const std::filesystem::path& path() const { return path_; }
  /// Writes a file, and the folders on the way to it.
  void write(const std::filesystem::path& relative, const std::string& text) const;

 private:
  std::filesystem::path path_;
};

/// Runs `action` in a forked child, and gives the status with which that exits (128 plus a signal's number), or
/// none if it had to be killed after `seconds`. If `action` throws, the status is 1.
std::optional<int> run_forked(const std::function<int()>& action, double seconds);

}  // namespace gpuassay
