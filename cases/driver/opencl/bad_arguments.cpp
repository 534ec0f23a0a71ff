// Wrong arguments that only OpenCL's calls can be given. Each case has a process of its own to crash.

#include <limits>

#include "raw/opencl.hpp"
#include "vocabulary.hpp"

namespace gpuassay::cases {

using raw::expect_status;
using raw::OpenClCase;

GPUASSAY_CASE_WITH(
    OpenClCase, driver, bad_sub_buffer,
    raw::grid(raw::bad_arguments,
              "A region outside its buffer, or a flag for a host pointer, gives CL_INVALID_VALUE (clCreateSubBuffer).")
        .full({{"fault", {"past_end", "overflow", "copy_host_ptr"}}})
        .in_own_process()
        .only_on("opencl")) {
  const auto whole = poisoned(8192);
  cl_buffer_region region{4096, 1024};
  if (text("fault") == "past_end") region.size = 8192;
  if (text("fault") == "overflow") region.size = std::numeric_limits<std::size_t>::max() - 1023;
  const cl_mem_flags flags = CL_MEM_READ_WRITE | (text("fault") == "copy_host_ptr" ? CL_MEM_COPY_HOST_PTR : 0);
  RAW(clCreateSubBuffer).refuses(CL_INVALID_VALUE, whole, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

GPUASSAY_CASE_WITH(OpenClCase, driver, number_for_buffer,
                   raw::wish(raw::bad_arguments).full({}).in_own_process().only_on("opencl")) {
  const auto kernel = opencl().kernel(driver().build(embedded("addition.cl")), "add");
  const std::int64_t number = 0x1000;
  cl_int status = RAW(clSetKernelArg).status(kernel, 0, sizeof(number), &number);
  // A driver that takes the number as a pointer may not look at it before the launch.
  if (status == CL_SUCCESS) status = RAW(clEnqueueTask).status(queue(), kernel);
  opencl().finish();
  expect_status(status, CL_INVALID_MEM_OBJECT, "clSetKernelArg");
}

}  // namespace gpuassay::cases
