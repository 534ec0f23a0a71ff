#include "status.hpp"

#include "gpuassay/error.hpp"

namespace gpuassay::opencl {

void check(cl_int status, std::string_view call) {
  if (status == CL_SUCCESS) return;
  if (status == CL_MEM_OBJECT_ALLOCATION_FAILURE || status == CL_OUT_OF_HOST_MEMORY) {
    failed_call(call, status).raise<OutOfMemory>();
  }
  failed_call(call, status).raise<DriverError>();
}

}  // namespace gpuassay::opencl
