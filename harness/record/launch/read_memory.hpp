#pragma once

#include "launch/entry.hpp"
#include "launch/file.hpp"

namespace gpuassay::launch {

/// One table of `buffers` or of `images`, which may have at most `room` bytes.
Memory read_memory(const std::string& name, const Entry& entry, bool is_image, std::size_t room, Depth depth);

/// One to three whole numbers.
Extent read_extent(const Entry& entry, std::size_t least);

/// The size of the file that an entry names, which must be a plain file that can be read.
std::size_t size_of_file(const Entry& name);
Bytes contents_of_file(const Entry& name);

}  // namespace gpuassay::launch
