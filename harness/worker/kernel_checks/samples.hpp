#pragma once

#include <vector>

#include "gpuassay/inputs.hpp"
#include "launch/numbers.hpp"

namespace gpuassay::kernel_checks {

using namespace numbers;

/// Draws the arguments of calls. First come the combinations of special values, if there are no more than `room`.
/// Then special values, hard cases and random bits are mixed. No NaN is a signalling one.
class Sampler {
 public:
  Sampler(std::vector<const Type*> types, std::size_t room, Inputs& inputs);

  /// One word for each type.
  const std::vector<Word>& next();

 private:
  Word draw_integer(const Type& type);
  Word draw_float(const Type& type, std::size_t style);
  Word draw(std::size_t place, std::size_t style);
  std::size_t below(std::size_t count) { return inputs_.word() % count; }

  std::vector<const Type*> types_;
  std::vector<std::vector<Word>> specials_;
  std::size_t combinations_ = 1;  ///< Those that are still to come.
  std::vector<Word> words_;
  Inputs& inputs_;
};

}  // namespace gpuassay::kernel_checks
