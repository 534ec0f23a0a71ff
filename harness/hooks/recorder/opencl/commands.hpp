#pragma once

// The one way by which the program's commands are queued.

#include <tuple>

#include "hooks/recorder/opencl/memory.hpp"

namespace gpuassay::recorder {

struct Work {
  std::vector<Touch> touches = {};
  bool blocks = false;
  Order::Role role = Order::Role::work;
};

/// The events that a command must wait for: the program's, and the copies that follow any recorded launch among them.
class Waits {
 public:
  Waits(cl_uint count, const cl_event* list);

  const std::vector<Handle>& given() const { return given_; }
  /// The two are as the program gave them, even if invalid, unless there is something to add.
  cl_uint count() const { return tails_.empty() ? count_ : all_.size(); }
  const cl_event* list() const { return tails_.empty() ? list_ : all_.data(); }

 private:
  cl_uint count_;
  const cl_event* list_;
  std::vector<Handle> given_;
  std::vector<std::shared_ptr<_cl_event>> tails_;
  std::vector<cl_event> all_;
};

/// After the driver has answered. `event` is the command's, or null.
void note_command(cl_command_queue queue, const Work& work, const Waits& waits, cl_int status, cl_event event);

/// For a function whose arguments start with the queue, and have a wait list before the place for an event.
template <auto Function, class... Arguments>
auto enqueue(const Work& work, Arguments... given) {
  constexpr bool maps = std::is_pointer_v<decltype((next.*Function)(given...))>;
  constexpr std::size_t place = sizeof...(given) - (maps ? 2 : 1);
  std::tuple arguments(given...);
  const Waits waits(std::get<place - 2>(arguments), std::get<place - 1>(arguments));
  std::get<place - 2>(arguments) = waits.count();
  std::get<place - 1>(arguments) = waits.list();
  const auto result = std::apply(next.*Function, arguments);
  cl_int status = CL_SUCCESS;
  if constexpr (maps) {
    status = *std::get<place + 1>(arguments);
  } else {
    status = result;
  }
  const cl_event* const event = std::get<place>(arguments);
  note_command(std::get<0>(arguments), work, waits, status, status == CL_SUCCESS && event ? *event : nullptr);
  return result;
}

}  // namespace gpuassay::recorder
