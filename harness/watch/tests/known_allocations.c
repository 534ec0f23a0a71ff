/* Five allocations. Its peak is 7,024,096 bytes, and it never releases 300 of them. */

#include "opencl_device.h"

int main(void) {
  open_device();
  cl_int status = CL_SUCCESS;

  cl_mem retained = make_buffer(1000000);
  check(clRetainMemObject(retained));
  check(clReleaseMemObject(retained));

  cl_mem parent = make_buffer(2020000);
  const cl_buffer_region region = {4096, 8192};
  cl_mem part = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, &status);
  check(status);
  check(clReleaseMemObject(parent));

  const cl_image_format format = {CL_RGBA, CL_FLOAT};
  const cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 32, .image_height = 8};
  cl_mem image = clCreateImage(context, CL_MEM_READ_ONLY, &format, &shape, NULL, &status);
  check(status);

  check(clReleaseMemObject(make_buffer(4000000)));

  check(clReleaseMemObject(retained));
  check(clReleaseMemObject(part));
  check(clReleaseMemObject(image));
  make_buffer(300);
  return 0;
}
