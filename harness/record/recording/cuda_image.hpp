#pragma once

// What CUDA loads: PTX, a cubin, or a fatbin of those. Whatever is damaged is read as far as it makes sense.

#include <string>
#include <string_view>
#include <vector>

namespace gpuassay::recording {

/// The bytes of an image that a driver is given by its address alone.
std::string_view whole_image(const void* start);

bool is_fatbin(std::string_view image);
bool is_ptx(std::string_view image);

struct ImagePart {
  bool is_ptx;
  int architecture;  ///< Such as 90.
};

std::vector<ImagePart> parts_of(std::string_view image);
/// Whether it has PTX in any form.
bool has_ptx(std::string_view image);
/// The PTX that a cubin keeps if it was built with -lineinfo, or nothing.
std::string ptx_in_cubin(std::string_view image);
/// The variables that a cubin keeps in global or constant memory.
std::vector<std::string> globals_of(std::string_view cubin);
/// That of the assembler that made it, such as "13.0.88", if it says.
std::string assembler_version(std::string_view image);

}  // namespace gpuassay::recording
