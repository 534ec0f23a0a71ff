#pragma once

// From a number or a list of moves to the script that makes their calls.

#include "opencl_calls/target.hpp"
#include "sequences/executor.hpp"
#include "sequences/moves.hpp"

namespace gpuassay::opencl_calls {

struct Setting {
  Target target;
  sequences::Word largest_bytes = 0;  ///< Of one buffer that is larger than the usual ones.
  /// A move that has all the words of one of these is left out.
  std::vector<sequences::Words> avoided = {};
};

struct Lowered {
  sequences::Sequence sequence;  ///< The moves that were made, with the choices that they came to.
  sequences::Script script;
  sequences::Words shape;  ///< What is special about them.
};

Lowered generate(sequences::Word number, const Setting& setting);
Lowered lower(const sequences::Sequence& sequence, const Setting& setting);

/// The functions that scripts call.
const sequences::Api& api();

}  // namespace gpuassay::opencl_calls
