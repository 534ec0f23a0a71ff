#include "status.hpp"

#include "gpuassay/error.hpp"
#include "status_names.hpp"

namespace gpuassay::opencl {

std::string describe_failure(std::string_view call, cl_int status) {
  return std::string(call) + " failed with " + status_name(status);
}

void check(cl_int status, std::string_view call) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    throw OutOfMemory(describe_failure(call, status));
  }
  throw DriverError(describe_failure(call, status));
}

}  // namespace gpuassay::opencl
