#pragma once

#include <CL/cl.h>

#include <array>
#include <string>
#include <string_view>

#include "gpuassay/driver_call.hpp"

namespace gpuassay::opencl {

// The specification numbers run-time errors from -1 down, and mistakes from -30 down.
// clang-format off
inline constexpr auto run_time_statuses = std::to_array<std::string_view>({
    "SUCCESS", "DEVICE_NOT_FOUND", "DEVICE_NOT_AVAILABLE", "COMPILER_NOT_AVAILABLE",
    "MEM_OBJECT_ALLOCATION_FAILURE", "OUT_OF_RESOURCES", "OUT_OF_HOST_MEMORY", "PROFILING_INFO_NOT_AVAILABLE",
    "MEM_COPY_OVERLAP", "IMAGE_FORMAT_MISMATCH", "IMAGE_FORMAT_NOT_SUPPORTED", "BUILD_PROGRAM_FAILURE",
    "MAP_FAILURE", "MISALIGNED_SUB_BUFFER_OFFSET", "EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST",
    "COMPILE_PROGRAM_FAILURE", "LINKER_NOT_AVAILABLE", "LINK_PROGRAM_FAILURE", "DEVICE_PARTITION_FAILED",
    "KERNEL_ARG_INFO_NOT_AVAILABLE"});
inline constexpr auto invalid_statuses = std::to_array<std::string_view>({
    "VALUE", "DEVICE_TYPE", "PLATFORM", "DEVICE", "CONTEXT", "QUEUE_PROPERTIES", "COMMAND_QUEUE", "HOST_PTR",
    "MEM_OBJECT", "IMAGE_FORMAT_DESCRIPTOR", "IMAGE_SIZE", "SAMPLER", "BINARY", "BUILD_OPTIONS", "PROGRAM",
    "PROGRAM_EXECUTABLE", "KERNEL_NAME", "KERNEL_DEFINITION", "KERNEL", "ARG_INDEX", "ARG_VALUE", "ARG_SIZE",
    "KERNEL_ARGS", "WORK_DIMENSION", "WORK_GROUP_SIZE", "WORK_ITEM_SIZE", "GLOBAL_OFFSET", "EVENT_WAIT_LIST",
    "EVENT", "OPERATION", "GL_OBJECT", "BUFFER_SIZE", "MIP_LEVEL", "GLOBAL_WORK_SIZE", "PROPERTY",
    "IMAGE_DESCRIPTOR", "COMPILER_OPTIONS", "LINKER_OPTIONS", "DEVICE_PARTITION_COUNT"});
// clang-format on

inline FailedCall failed_call(std::string_view call, cl_int status) {
  const auto depth = static_cast<std::size_t>(-static_cast<long>(status));
  const std::size_t first_invalid = -CL_INVALID_VALUE;
  std::string name;
  if (depth < run_time_statuses.size()) name = "CL_" + std::string(run_time_statuses[depth]);
  if (depth - first_invalid < invalid_statuses.size())
    name = "CL_INVALID_" + std::string(invalid_statuses[depth - first_invalid]);
  return {std::string(call), name, status};
}

}  // namespace gpuassay::opencl
