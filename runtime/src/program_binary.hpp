#pragma once

// The stored form of a built program, in the disk cache and from Program::binary.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "signature.hpp"

namespace gpuassay::detail {

/// What a binary was built for, and by what.
struct BuildTarget {
  std::string device;
  std::string architecture;
  std::string driver;
  std::string compiler;

  bool operator==(const BuildTarget&) const = default;
  std::string describe() const;
};

struct ProgramBinary {
  BuildTarget target;
  std::vector<std::string> flags;
  std::optional<std::string> log;
  std::vector<Signature> signatures;
  std::string image;
};

/// A 128-bit hash, as 32 hexadecimal digits.
std::string digest(std::string_view bytes);

/// A line that names the format, the digest of the rest, and then the fields as MessagePack.
std::string encode(const ProgramBinary& binary);

/// None unless the bytes are whole, unchanged and of this format.
std::optional<ProgramBinary> decode(std::string_view bytes);

}  // namespace gpuassay::detail
