#pragma once

// What the layer asks of the layers and drivers below it.

#include <CL/cl_layer.h>

#include "hooks/client.hpp"

namespace gpuassay::watch {

inline cl_icd_dispatch below;

/// The answer to a query, or zero if it fails.
template <class Value, class Ask, class Object>
Value ask(Ask function, Object object, cl_uint question) {
  Value value{};
  void* answer = static_cast<void*>(&value);
  // NOLINTNEXTLINE(bugprone-sizeof-expression): some answers are handles.
  return function(object, question, sizeof(Value), answer, nullptr) == CL_SUCCESS ? value : Value{};
}

cl_device_id first_device(cl_context context);
/// The ledger's device for a context's memory: its first device, or the one of which that is a part.
client::DeviceIndex device_of(cl_context context);
client::DeviceIndex device_of(cl_command_queue queue);
client::DeviceIndex device_of(cl_device_id device);
cl_platform_id platform_of(cl_context context);
cl_context context_of(cl_command_queue queue);
cl_context context_of(cl_mem object);
bool is_in_order(cl_command_queue queue);
bool is_complete(cl_event event);
/// Whether the driver destroys a memory object while queued commands keep its memory. rusticl does, as soon as no
/// kernel has the object as an argument. Its memory is free once both have let go.
bool destroys_early(cl_context context);

inline constexpr cl_int out_of_memory = CL_MEM_OBJECT_ALLOCATION_FAILURE;

/// Returns from a call that gives its status through a pointer.
template <class Result>
Result give(Result result, cl_int status, cl_int* error) {
  if (error != nullptr) *error = status;
  return result;
}

inline bool is_shortage(cl_int status) {
  return status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_RESOURCES ||
         status == CL_OUT_OF_HOST_MEMORY || status == CL_INVALID_BUFFER_SIZE;
}

/// The bytes of an image's texels, without any padding, which each driver has its own way to add.
std::uint64_t image_bytes(cl_mem image, const cl_image_desc& shape);

}  // namespace gpuassay::watch
