#pragma once

// A kernel check is data: source, options, the features that it needs, its input, a launch, and what must come out.
// It is lowered to a Launch. docs/kernel-checks.md says how to add one.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "gpuassay/grid.hpp"
#include "gpuassay/inputs.hpp"
#include "launches/judgement.hpp"
#include "launches/target.hpp"

namespace gpuassay::launches {
class Trials;
}

namespace gpuassay::kernel_checks {

using namespace numbers;
using launch::poison;
using launches::Target;
using launches::typed;

/// One launch, and its right results.
struct Workload {
  using Words = std::span<const Word>;

  std::vector<Word> in = {0};
  std::string recipe = {};  ///< If there is one, it gives in[k] in C, and keeps a reproducer short.
  std::size_t out_words = 1;
  std::vector<Expected> expected = {};
  Shape global = {1};
  Shape local = {};  ///< If empty, groups of up to 256 along one axis.
  /// Each work-item has an equal share of the input and of the output to itself, so one can be run alone.
  bool is_elementwise = false;
  /// Says what gave a result, such as "sqrt(x) for x = 2". By default its place in the output.
  std::function<std::string(Words in, std::size_t index)> subject = {};
  /// Adds the operands that gave a wrong result to its traits.
  std::function<void(Words in, std::size_t index, WrongElement&)> add_traits = {};
  std::optional<std::string> printed = {};  ///< What it must print.
  /// For a check with parameters of its own, it stands for all the rest. It needs no program and no kernel's name.
  std::optional<launch::Launch> launch = {};

  /// Expects these words at the start of the output, which has no others.
  void expect(const Type& type, Words words);
};

/// A four-channel image that a kernel writes. Its values then stand for the output, one in each word.
struct WrittenImage {
  const Type* channel;
  bool is_normalized;
  Shape extent;  ///< Width, height and depth. A depth of 1 makes it two-dimensional.

  std::size_t values() const { return 4 * extent[0] * extent[1] * extent[2]; }
};

/// Its kernel is in OpenCL C, of which as_cuda.cuh gives CUDA the few words that both need. It has `parameters`, and
/// then `image` if there is one.
struct Check {
  /// The kernel's statements. Checks with equal text here share one kernel, which has a `switch` in place of $BODY.
  std::string frame = "$BODY";
  std::string body = {};
  std::string declarations = {};  ///< What goes before the kernel.
  std::string options = {};
  std::vector<std::string> features = {};
  std::optional<WrittenImage> image = {};
  std::size_t size = 1;  ///< How many ordinary checks it counts for in a shared kernel.
  std::function<Workload(Inputs&)> workload = {};
  std::string parameters = "__global const ulong* in, __global ulong* out";
  std::string shape = {};  ///< For a generated program: the features that it covers if it passes.
};

/// A case. It passes if all of its checks do.
struct Case {
  std::string name;  ///< With its group, as in "math/sqrt".
  Parameters::Values parameters;
  std::string rule;
  std::function<std::vector<Check>(const Target&)> checks = {};
  std::string api = {};
  /// A quick case has the same inputs in every run, so that a rare error cannot fail it by chance.
  bool is_quick = true;
  std::vector<std::string> explains = {};  ///< The cases whose like failures are put in one finding with its own.
  /// For one that can make its kernel smaller: the steps of that.
  std::function<void(const launches::Trials&)> reduce = {};
};

/// Adds a case to the program's catalogue. It must be called before `main`.
void add(Case added);

/// Adds a case for every number, which is its last parameter. The tiers have those of the first so many.
void add_numbered(const std::function<Case(std::uint64_t)>& make, std::uint64_t in_quick_tier,
                  std::uint64_t in_full_tier);

/// The part of a file that follows the line "// == name", up to the next such line.
std::string section(std::string_view file, std::string_view name);

}  // namespace gpuassay::kernel_checks
