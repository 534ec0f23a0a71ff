#include "support/memory_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <system_error>

namespace gpuassay::support {
namespace {

constexpr int lowest_descriptor = 100;

// In a container /proc may count processes otherwise than getpid does.
std::string own_folder() {
  std::array<char, 32> number{};
  const bool known = readlink("/proc/self", number.data(), number.size() - 1) > 0;
  return "/proc/" + (known ? number.data() : std::to_string(getpid()));
}

}  // namespace

MemoryFile::MemoryFile(int descriptor, const std::string& action) : descriptor_(descriptor) {
  if (descriptor < 0) throw std::system_error(errno, std::generic_category(), action);
  if (const int moved = fcntl(descriptor, F_DUPFD_CLOEXEC, lowest_descriptor); moved >= 0)
    descriptor_ = Descriptor(moved);
}

MemoryFile MemoryFile::create() {
  const std::string action = "cannot make a file in memory";
  return {memfd_create("gpuassay", MFD_CLOEXEC), action};
}

MemoryFile MemoryFile::create_in(const std::filesystem::path& folder) {
  const std::string action = "cannot make a file in " + folder.string();
  std::string name = folder / ".gpuassay-XXXXXX";
  MemoryFile file(mkostemp(name.data(), O_CLOEXEC), action);
  unlink(name.c_str());
  return file;
}

MemoryFile MemoryFile::open(const std::string& address) {
  const std::string action = "cannot open " + address;
  return {::open(address.c_str(), O_RDWR | O_CLOEXEC | O_NOCTTY), action};
}

std::string MemoryFile::address() const {
  return own_folder() + "/fd/" + std::to_string(descriptor());
}

}  // namespace gpuassay::support
