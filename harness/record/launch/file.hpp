#pragma once

// A launch as a file of TOML, with large contents in files beside it. docs/launches.md describes it.

#include <filesystem>
#include <map>

#include "launch/launch.hpp"

namespace gpuassay::launch {

inline constexpr int file_format = 1;
inline constexpr std::size_t largest_file = 16 * MiB;
inline constexpr std::size_t largest_program = 256 * MiB;
inline constexpr std::size_t most_memory = 4 * GiB;

/// As files spell them, in their order.
inline constexpr auto language_names =
    std::to_array<std::string_view>({"opencl", "cuda", "portable", "ptx", "spirv", "opencl-binary", "cuda-binary"});
inline constexpr auto address_names = std::to_array<std::string_view>({"clamp", "border", "wrap", "mirror"});

/// With `outline`, everything is checked, but no memory's data or result is loaded.
enum class Depth : std::uint8_t { outline, whole };

/// Throws a UsageError that names the file and the line.
Launch read_launch(const std::filesystem::path& file, Depth depth = Depth::whole);
void write_launch(const std::filesystem::path& file, const Launch& launch);

/// The name of the file that holds such contents, which is made of their hash.
std::string side_file_name(std::string_view contents);

/// Whether --suite is to take this for a launch, or a folder of them.
bool holds_launches(const std::filesystem::path& path);
/// The launch at a path, or those under it, by the names of their cases. Throws a UsageError if there is none.
std::map<std::string, std::filesystem::path> find_launches(const std::filesystem::path& path);

}  // namespace gpuassay::launch
