#pragma once

// The parts of a buffer that commands work on.

#include "gpuassay/byte_size.hpp"
#include "sequences/model.hpp"

namespace gpuassay::sequences {

/// Larger buffers and longer commands are rare, since the host has to make or check each of their bytes.
inline constexpr Word usual_bytes = 256 * KiB;

/// What an object has of a store.
struct Stretch {
  Index store = 0;
  Word base = 0;  ///< Where it starts in its store.
  Word bytes = 0;
};

/// A range, counted from the object's start: as much as one command may take, or with the flag `part` any less. Both
/// ends are multiples of `step`.
Box choose_range(Model& model, const Stretch& memory, Word step = 1);
/// Where so many bytes start.
Word choose_offset(Model& model, const std::string& label, const Stretch& memory, Word bytes, Word step = 1);

/// A few ranges that cover what is known of it, each with the choices for which `choose_range` gives that.
std::vector<std::map<std::string, std::string>> known_ranges(const Model& model, const Stretch& memory);

}  // namespace gpuassay::sequences
