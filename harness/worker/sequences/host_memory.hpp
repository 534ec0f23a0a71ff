#pragma once

#include <memory>

#include "sequences/script.hpp"

namespace gpuassay::sequences {

/// sequence.c.in makes each kind in the same way. Throws std::bad_alloc.
std::shared_ptr<std::byte> allocate_host(HostKind kind, std::size_t bytes, std::size_t skew);

void make_read_only(std::byte* start, std::size_t bytes);

}  // namespace gpuassay::sequences
