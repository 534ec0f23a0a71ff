#pragma once

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "gpuassay/array.hpp"
#include "gpuassay/texture.hpp"

namespace gpuassay {

namespace backend {
struct LaunchSize;
}
namespace detail {
struct KernelState;
struct BoundArgument;
}  // namespace detail

/// The argument for a vector parameter such as float3: one number for each lane.
struct Lanes {
  std::vector<Scalar> values;
};

/// The argument for a struct parameter: its bytes.
struct StructValue {
  std::vector<std::byte> bytes;

  template <class T>
  static StructValue of(const T& value) {
    const auto view = std::as_bytes(std::span(&value, 1));
    return {{view.begin(), view.end()}};
  }
};

/// The argument for a GA_DYNAMIC_SHARED or `local` parameter: its size for each work-group.
struct LocalMemory {
  std::size_t bytes = 0;
};

/// What can be passed to a kernel. A HostView is always refused, with advice.
using Argument = std::variant<Scalar, Lanes, StructValue, Buffer, Array, Texture, LocalMemory, HostView>;

/// Counts of work-items in one to three dimensions. A bare integer is one dimension.
struct Range {
  std::vector<std::int64_t> extents;

  Range(std::int64_t x) : extents{x} {}
  Range(std::initializer_list<std::int64_t> all) : extents(all) {}
};

/// A Range or none. Unlike a plain std::optional, it can be written as `{16, 16}`.
struct OptionalRange : std::optional<Range> {
  OptionalRange() = default;
  OptionalRange(std::nullopt_t /*none*/) {}
  OptionalRange(Range range) : optional(std::move(range)) {}
  template <std::convertible_to<Range> Given>
  OptionalRange(std::optional<Given> range) : optional(std::move(range)) {}
  template <std::convertible_to<std::int64_t>... Extents>
  OptionalRange(Extents... extents) : optional(Range{static_cast<std::int64_t>(extents)...}) {}
};

/// The size of a launch, such as `{{width, height}, {16, 16}}`.
struct Launch {
  Range global;                  ///< Work-items on both APIs, never rounded up.
  OptionalRange local = {};      ///< Must divide `global`. By default the runtime picks a divisor.
  std::size_t shared_bytes = 0;  ///< For CUDA source that declares `extern __shared__`.
};

/// A launch whose sizes and arguments have been checked, to be run many times. It keeps them alive.
class GPUASSAY_API PreparedLaunch {
 public:
  /// Enqueues the kernel.
  void operator()() const;
  /// Checks and replaces one argument. Positions count from 0.
  void set(std::size_t position, const Argument& argument);

 private:
  friend class Kernel;
  PreparedLaunch(Queue queue, std::shared_ptr<const detail::KernelState> kernel, const Launch& launch);

  Queue queue_;
  std::shared_ptr<const detail::KernelState> kernel_;
  std::shared_ptr<const backend::LaunchSize> grid_;
  std::vector<std::shared_ptr<const detail::BoundArgument>> arguments_;
};

/// A kernel, bound to the queue on which it runs. Arguments are checked against its own signature.
class GPUASSAY_API Kernel {
 public:
  /// Checks and enqueues one launch.
  template <class... Arguments>
  void operator()(const Launch& launch, const Arguments&... arguments) const {
    prepare(launch, {Argument(arguments)...})();
  }

  /// The same, with the local size left to the runtime.
  template <class... Arguments>
  void operator()(std::int64_t global, const Arguments&... arguments) const {
    (*this)(Launch{.global = global}, arguments...);
  }

  /// Checks a launch without running it.
  PreparedLaunch prepare(const Launch& launch, const std::vector<Argument>& arguments) const;
  /// The same kernel, bound to another queue of its context.
  Kernel on(const Queue& queue) const;

  /// For the runtime's own use.
  Kernel(Queue queue, std::shared_ptr<const detail::KernelState> state);

 private:
  Queue queue_;
  std::shared_ptr<const detail::KernelState> state_;
};

}  // namespace gpuassay
