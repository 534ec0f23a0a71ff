#pragma once

// The source of an elementwise expression's kernels, and the sizes that are compiled into them.

#include "backend.hpp"
#include "elementwise_kernel.hpp"

namespace gpuassay::detail {

/// The elements that a work-item of ga_dense takes: as many of the widest type as fill a vector, or 0 with structs.
std::size_t pack_width(const Evaluation& evaluation);
/// The elements that a work-item of ga_strided takes.
std::size_t steps_of(const Evaluation& evaluation);
/// The work-items of ga_tiled, each of which takes 8 elements.
std::size_t threads_for_tile(std::size_t side);

std::string write_source(const Evaluation& evaluation);
/// A kernel of that source, which is built only once.
backend::Kernel& find_kernel(const Evaluation& evaluation, const std::string& name);

}  // namespace gpuassay::detail
