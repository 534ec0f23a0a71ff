#pragma once

#include <string>

#include "support/files.hpp"

namespace gpuassay::support {

/// An open file that lives in memory. It outlives any crash of a process that uses it, and leaves nothing behind.
/// It is closed on exec, and keeps clear of the low descriptors that programs and shells take for their own.
class MemoryFile {
 public:
  /// A new, empty file. Throws std::system_error, as `open` does.
  static MemoryFile create();
  /// The same on the disk that has this folder, in which it has no name.
  static MemoryFile create_in(const std::filesystem::path& folder);
  /// Opens the file at another's `address`, with locks of its own.
  static MemoryFile open(const std::string& address);

  int descriptor() const { return descriptor_.get(); }
  /// The path by which other processes of this user open it, for as long as this one has it open.
  std::string address() const;
  std::string contents() const { return read_file(address()).value_or(""); }

 private:
  MemoryFile(int descriptor, const std::string& action);

  Descriptor descriptor_;
};

}  // namespace gpuassay::support
