#pragma once

#include <unistd.h>

#include <filesystem>
#include <optional>
#include <string>
#include <utility>

#include "gpuassay/byte_size.hpp"

namespace gpuassay::support {

/// An open file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept { std::swap(number_, other.number_); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  // Inline, so that the hooks of `watch` link nothing else of this file, and so not fmt.
  ~Descriptor() {
    if (number_ >= 0) close(number_);
  }

  int get() const { return number_; }

 private:
  int number_ = -1;
};

inline constexpr std::size_t largest_file = 256 * MiB;

/// All of a file or pipe. If there is nothing, errno says why: EFBIG if it has more than `most` bytes.
std::optional<std::string> read_file(const std::filesystem::path& file, std::size_t most = largest_file);

/// Replaces a file in one step, so that a reader never sees half of it. Throws std::runtime_error.
void write_file(const std::filesystem::path& file, const std::string& text);

/// A UsageError unless the file can be written, which is better known before a long run than after it.
void require_writable(const std::filesystem::path& file);

/// Makes a folder and those above it. A UsageError if it cannot be written to.
void make_folder(const std::filesystem::path& folder);

}  // namespace gpuassay::support
