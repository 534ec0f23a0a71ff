#pragma once

/* The first device of the first platform, for the C programs that the tests watch. */

#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void check(cl_int status) {
  if (status == CL_SUCCESS) return;
  fprintf(stderr, "OpenCL error %d\n", status);
  exit(3);
}

static void open_device(void) {
  cl_platform_id platform = NULL;
  cl_int status = CL_SUCCESS;
  check(clGetPlatformIDs(1, &platform, NULL));
  check(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  check(status);
  queue = clCreateCommandQueue(context, device, 0, &status);
  check(status);
}

static cl_mem make_buffer(size_t bytes) {
  cl_int status = CL_SUCCESS;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, bytes, NULL, &status);
  check(status);
  return buffer;
}
