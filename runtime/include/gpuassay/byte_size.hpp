#pragma once

#include <array>
#include <cstddef>
#include <cstdio>
#include <string>

namespace gpuassay {

inline constexpr std::size_t KiB = 1024;
inline constexpr std::size_t MiB = 1024 * KiB;
inline constexpr std::size_t GiB = 1024 * MiB;

/// A size for people to read: "512 B", "64 MiB", "1.5 GiB".
inline std::string format_bytes(std::size_t bytes) {
  constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  while (amount >= 1024) {
    amount /= 1024;
    ++unit;
  }
  std::array<char, 32> text{};
  std::snprintf(text.data(), text.size(), "%.4g %s", amount, units.at(unit));
  return text.data();
}

}  // namespace gpuassay
