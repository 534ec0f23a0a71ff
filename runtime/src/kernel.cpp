#include "gpuassay/kernel.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "argument_check.hpp"
#include "array_access.hpp"
#include "context_state.hpp"
#include "gpuassay/error.hpp"
#include "launch_grid.hpp"
#include "rounding.hpp"
#include "strides.hpp"
#include "texture_state.hpp"

namespace gpuassay {
namespace {

using BoundArguments = std::vector<std::shared_ptr<const detail::BoundArgument>>;

constexpr std::size_t local_memory_alignment = 16;

/// Gives a kernel plain pointers for any view. One with gaps, or that starts where the device cannot point,
/// is copied before the launch, and copied back after it unless its parameter is const. The copy is in C order,
/// unless the view is contiguous in Fortran order: a kernel sees the same on every device.
class Staging {
 public:
  Staging(const Queue& queue, const Signature& signature, const BoundArguments& arguments)
      : queue_(queue), signature_(signature), arguments_(arguments) {}

  backend::Region region_for(std::size_t position, const Array& array) {
    if (array.size() == 0) return {};
    if (is_direct(position, array)) return detail::region_on(queue_, detail::bytes_of(array));
    require_no_aliases(position, array);
    auto copy = std::find_if(copies_.begin(), copies_.end(),
                             [&](const Copy& other) { return detail::coincide(other.original, array); });
    if (copy == copies_.end()) {
      const Order order = detail::order_to_keep(array.layout());
      copy = copies_.insert(copy, {array, detail::temporary_copy(queue_, array, order), false});
    }
    copy->written |= !signature_.parameters[position].read_only;
    return detail::region_on(queue_, copy->staged.buffer());
  }

  void copy_back() const {
    for (const Copy& copy : copies_) {
      if (copy.written) copy.original.on(queue_).assign(copy.staged);
    }
  }

 private:
  struct Copy {
    Array original;
    Array staged;
    bool written;
  };

  bool is_direct(std::size_t position, const Array& array) const {
    const Parameter& parameter = signature_.parameters[position];
    // A type's alignment divides its size, and is at most a vector's.
    const std::size_t size = parameter.size == 0 ? array.dtype().size() : parameter.size;
    const std::size_t alignment = std::max(queue_.device_info().slice_alignment, std::gcd(size, std::size_t{16}));
    return detail::is_packed(array.layout()) && detail::start_of(array) % alignment == 0;
  }

  // Copying back would undo what the kernel wrote through another argument.
  void require_no_aliases(std::size_t position, const Array& array) const {
    if (signature_.parameters[position].read_only) return;
    for (std::size_t other = 0; other < arguments_.size(); ++other) {
      const auto& memory = arguments_[other]->memory;
      if (!memory || signature_.parameters[other].read_only) continue;
      if (!detail::may_overlap(*memory, array) || (detail::coincide(*memory, array) && !is_direct(other, *memory)))
        continue;
      throw ArgumentError(fmt::format(
          "kernel \"{}\": arguments {} and {} overlap and are both writable, so they must be contiguous and start at "
          "a multiple of {} bytes; make one const, or pass the whole array with an offset",
          signature_.name, position + 1, other + 1, std::max<std::size_t>(queue_.device_info().slice_alignment, 16)));
    }
  }

  const Queue& queue_;
  const Signature& signature_;
  const BoundArguments& arguments_;
  std::vector<Copy> copies_;
};

void require_local_memory(const DeviceInfo& device, const detail::KernelState& kernel, std::size_t shared_bytes,
                          const BoundArguments& arguments) {
  std::size_t total = kernel.kernel->limits().static_local_bytes + std::min(shared_bytes, device.memory_bytes);
  for (const auto& argument : arguments) {
    total += detail::round_up(argument->local_bytes, local_memory_alignment);
  }
  if (total <= device.local_memory_bytes) return;
  throw ArgumentError(fmt::format("kernel \"{}\" needs {} bytes of local memory, and {} has {}", kernel.signature.name,
                                  total, device.id, device.local_memory_bytes));
}

}  // namespace

PreparedLaunch::PreparedLaunch(Queue queue, std::shared_ptr<const detail::KernelState> kernel, const Launch& launch)
    : queue_(std::move(queue)),
      kernel_(std::move(kernel)),
      grid_(std::make_shared<const backend::LaunchSize>(detail::plan_grid(queue_.device_info(), *kernel_, launch))) {}

void PreparedLaunch::set(std::size_t position, const Argument& argument) {
  if (position >= arguments_.size()) {
    throw ArgumentError(fmt::format("kernel \"{}\" has {} arguments, so none at index {}", kernel_->signature.name,
                                    arguments_.size(), position));
  }
  BoundArguments changed = arguments_;
  changed[position] =
      std::make_shared<detail::BoundArgument>(detail::bind_argument(queue_, kernel_->signature, position, argument));
  require_local_memory(queue_.device_info(), *kernel_, grid_->shared_bytes, changed);
  arguments_ = std::move(changed);
}

void PreparedLaunch::operator()() const {
  queue_.state().session->require_usable();
  if (std::find(grid_->global.begin(), grid_->global.end(), 0) != grid_->global.end()) return;
  Staging staging(queue_, kernel_->signature, arguments_);
  std::vector<backend::Argument> passed;
  passed.reserve(arguments_.size());
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    const detail::BoundArgument& argument = *arguments_[position];
    backend::Region region{.size = argument.local_bytes};
    if (argument.memory) region = staging.region_for(position, *argument.memory);
    if (argument.texture) region = argument.texture->state().use_on(queue_);
    passed.push_back({kernel_->signature.parameters[position].passing, argument.value, region});
  }
  queue_.stream()->launch(*kernel_->kernel, *grid_, passed);
  staging.copy_back();
}

Kernel::Kernel(Queue queue, std::shared_ptr<const detail::KernelState> state)
    : queue_(std::move(queue)), state_(std::move(state)) {}

PreparedLaunch Kernel::prepare(const Launch& launch, const std::vector<Argument>& arguments) const {
  detail::require_argument_count(state_->signature, arguments.size());
  PreparedLaunch prepared(queue_, state_, launch);
  prepared.arguments_.reserve(arguments.size());
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    prepared.arguments_.push_back(std::make_shared<detail::BoundArgument>(
        detail::bind_argument(queue_, state_->signature, position, arguments[position])));
  }
  require_local_memory(queue_.device_info(), *state_, launch.shared_bytes, prepared.arguments_);
  return prepared;
}

Kernel Kernel::on(const Queue& queue) const {
  detail::require_same_context(queue_, queue, "the queue");
  return {queue, state_};
}

}  // namespace gpuassay
