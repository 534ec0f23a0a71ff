#pragma once

/* A launch-bound loop: one work-item writes one number. */

#include "opencl_device.h"

static cl_kernel kernel;
static cl_mem cell;

static void prepare(void) {
  const char* source = "kernel void touch(global int* cell) { *cell = 1; }";
  cl_int status = CL_SUCCESS;
  open_device();
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  check(status);
  check(clBuildProgram(program, 1, &device, "", NULL, NULL));
  kernel = clCreateKernel(program, "touch", &status);
  check(status);
  cell = make_buffer(4);
}

static void launch_with(__typeof__(&clSetKernelArg) set_argument, __typeof__(&clEnqueueNDRangeKernel) enqueue,
                        long count) {
  const size_t one = 1;
  for (long step = 0; step < count; ++step) {
    check(set_argument(kernel, 0, sizeof(cell), &cell));
    check(enqueue(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
  }
  check(clFinish(queue));
}
