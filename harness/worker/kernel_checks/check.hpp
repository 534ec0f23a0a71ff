#pragma once

// A kernel check is data: source, options, the features that it needs, its input, a launch, and what must come out.
// docs/kernel-checks.md says how to add one.

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "fixture/wrong_elements.hpp"
#include "gpuassay/device.hpp"
#include "gpuassay/grid.hpp"
#include "gpuassay/inputs.hpp"
#include "kernel_checks/oracle.hpp"
#include "raw/compiler.hpp"

namespace gpuassay::kernel_checks {

/// What a check is written for.
struct Target : raw::Compiler {
  DeviceInfo device = {};
  bool is_unoptimised = false;  ///< Every check is built so.

  bool is_cuda() const { return device.api == "cuda"; }
  bool is_simulator() const { return device.kind == DeviceKind::simulator; }
  /// The spelling of a scalar or a vector.
  std::string spell(const Type& type, int width = 1) const;
  /// The feature that a kernel needs to compute in this type. It is empty for an integer.
  std::string feature_for(const Type& type) const;
  bool may_flush(const Type& type) const;
};

inline TypedNumber typed(const Type& type, Word word) {
  return {type.value(word), type.bits, type.is_float(), type.is_signed};
}

/// Every word of the output starts so.
inline constexpr Word poison = 0xA5A5A5A5A5A5A5A5;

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

  /// Expects these words at the start of the output, which has no others.
  void expect(const Type& type, Words words);
};

/// A four-channel image that a kernel writes. Its values then stand for the output, one in each word.
struct Image {
  const Type* channel;
  bool is_normalized;
  Shape extent;  ///< Width, height and depth. A depth of 1 makes it two-dimensional.

  std::size_t values() const { return 4 * extent[0] * extent[1] * extent[2]; }
};

/// Its kernel is in OpenCL C, of which as_cuda.cuh gives CUDA the few words that both need. It has the parameters
/// `__global const ulong* in` and `__global ulong* out`, and then `image` if there is one.
struct Check {
  /// The kernel's statements. Checks with equal text here share one kernel, which has a `switch` in place of $BODY.
  std::string frame = "$BODY";
  std::string body = {};
  std::string declarations = {};  ///< What goes before the kernel.
  std::string options = {};
  std::vector<std::string> features = {};
  std::optional<Image> image = {};
  std::size_t size = 1;  ///< How many ordinary checks it counts for in a shared kernel.
  std::function<Workload(Inputs&)> workload = {};
};

struct Reducer;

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
  /// For one that can make its kernel smaller. It throws what the smallest fails with, and returns if it passes.
  std::function<void(const Reducer&)> reduce = {};
};

/// Adds a case to the program's catalogue. It must be called before `main`.
void add(Case added);

/// Adds a case for every number, which is its last parameter. The tiers have those of the first so many.
void add_numbered(const std::function<Case(std::uint64_t)>& make, std::uint64_t in_quick_tier,
                  std::uint64_t in_full_tier);

/// The part of a file that follows the line "// == name", up to the next such line.
std::string section(std::string_view file, std::string_view name);

}  // namespace gpuassay::kernel_checks
