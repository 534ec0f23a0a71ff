#include "support/files.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cstring>
#include <fstream>

#include "support/errors.hpp"

namespace gpuassay::support {

namespace fs = std::filesystem;

std::optional<std::string> read_file(const fs::path& file, std::size_t most) {
  std::error_code no_size;
  const bool is_too_large = fs::file_size(file, no_size) > most && !no_size;
  const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (input.get() < 0) return std::nullopt;
  std::string text;
  for (std::array<char, 64 * KiB> block; !is_too_large && text.size() <= most;) {
    const ssize_t count = read(input.get(), block.data(), block.size());
    if (count <= 0) return count == 0 ? std::optional(std::move(text)) : std::nullopt;
    text.append(block.data(), count);
  }
  errno = EFBIG;
  return std::nullopt;
}

void write_file(const fs::path& file, const std::string& text) {
  std::error_code error;
  // Renaming would replace a link or a device such as /dev/stdout, rather than write to it.
  const fs::file_status status = fs::symlink_status(file, error);
  const bool in_place = fs::exists(status) && !fs::is_regular_file(status);
  const fs::path written = in_place ? file : fs::path(fmt::format("{}.{}.part", file.string(), getpid()));
  std::ofstream stream(written, std::ios::binary);
  stream << text;
  stream.close();
  error = stream ? std::error_code() : std::error_code(errno, std::generic_category());
  if (!error && !in_place) fs::rename(written, file, error);
  if (!error) return;
  std::error_code ignored;
  if (!in_place) fs::remove(written, ignored);
  throw std::runtime_error(fmt::format("cannot write {}: {}", file.string(), error.message()));
}

void require_writable(const fs::path& file) {
  std::error_code error;
  const fs::path path = fs::absolute(file, error);
  const fs::path needed = fs::exists(path, error) ? path : path.parent_path() / ".";
  const bool is_folder = fs::is_directory(path, error);
  if (!is_folder && access(needed.c_str(), W_OK) == 0) return;
  throw UsageError(fmt::format("cannot write {}: {}", file.string(), std::strerror(is_folder ? EISDIR : errno)));
}

void make_folder(const fs::path& folder) {
  std::error_code error;
  fs::create_directories(folder, error);
  if (!error && access(folder.c_str(), W_OK) == 0) return;
  throw UsageError(
      fmt::format("cannot write to {}: {}", folder.string(), error ? error.message() : std::strerror(errno)));
}

}  // namespace gpuassay::support
