#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "process_state.hpp"
#include "status_names.hpp"
#include "traced_calls.hpp"

namespace gpuassay::opencl {

/// Throws OutOfMemory or DriverError unless the call succeeded.
void check(cl_int status, std::string_view call);

/// Text that a `clGet...Info` call gives, asked with its leading `arguments`.
template <class Query, class... Arguments>
std::string query_text(std::string_view call, Query query, Arguments... arguments) {
  std::size_t size = 0;
  check(query(arguments..., 0, nullptr, &size), call);
  std::string text(size, '\0');
  if (size > 0) check(query(arguments..., size, text.data(), nullptr), call);
  text.resize(std::min(text.find('\0'), size));
  return text;
}

/// A value that a `clGet...Info` call gives.
template <class Value, class Query, class... Arguments>
Value query_value(std::string_view call, Query query, Arguments... arguments) {
  Value value{};
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some values are handles.
  check(query(arguments..., sizeof(Value), static_cast<void*>(&value), nullptr), call);
  return value;
}

template <auto& release>
struct Release {
  template <class Object>
  void operator()(Object* object) const noexcept {
    if (detail::may_call_driver()) release(object);
  }
};

template <class Pointer, auto& release>
using Handle = std::unique_ptr<std::remove_pointer_t<Pointer>, Release<release>>;

using ContextHandle = Handle<cl_context, clReleaseContext>;
using EventHandle = Handle<cl_event, clReleaseEvent>;
using KernelHandle = Handle<cl_kernel, clReleaseKernel>;
using MemoryHandle = Handle<cl_mem, clReleaseMemObject>;
using ProgramHandle = Handle<cl_program, clReleaseProgram>;
using QueueHandle = Handle<cl_command_queue, clReleaseCommandQueue>;
using SamplerHandle = Handle<cl_sampler, clReleaseSampler>;

/// Owns what a `clCreate...` call makes. The call's last parameter, its status, is left out of `arguments`.
template <class Owner, class Create, class... Arguments>
Owner create(std::string_view call, Create function, Arguments... arguments) {
  cl_int status = CL_SUCCESS;
  const auto made = function(arguments..., &status);
  check(status, call);
  return Owner(made);
}

}  // namespace gpuassay::opencl
