#include <cuda.h>
#include <dlfcn.h>

#include "loops.h"

static void* driver;
static CUfunction kernel;
static CUdeviceptr cell;

/* The driver is opened at run time, so that this builds without one. cuda.h gives many names a suffix. */
#define SPELLED(name) #name
#define FOUND(name) ((__typeof__(&(name)))dlsym(driver, SPELLED(name)))

static void check(CUresult result) {
  if (result == CUDA_SUCCESS) return;
  fprintf(stderr, "CUDA error %d\n", result);
  exit(3);
}

static void prepare(void) {
  CUcontext context = NULL;
  CUmodule module = NULL;
  driver = dlopen("libcuda.so.1", RTLD_NOW);
  check(driver != NULL ? FOUND(cuInit)(0) : CUDA_ERROR_NO_DEVICE);
  check(FOUND(cuDevicePrimaryCtxRetain)(&context, 0));
  check(FOUND(cuCtxSetCurrent)(context));
  check(FOUND(cuModuleLoadData)(&module, ".version 7.0\n.target sm_50\n.address_size 64\n.entry idle() { ret; }"));
  check(FOUND(cuModuleGetFunction)(&kernel, module, "idle"));
  check(FOUND(cuMemAlloc)(&cell, 4));
}

static void launch(long count) {
  __typeof__(&cuLaunchKernel) start = FOUND(cuLaunchKernel);
  for (long step = 0; step < count; ++step) {
    check(start(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL));
  }
  check(FOUND(cuStreamSynchronize)(NULL));
}

static void allocate(long count) {
  static size_t bytes = 0;
  __typeof__(&cuMemAlloc) take = FOUND(cuMemAlloc);
  __typeof__(&cuMemFree) give_back = FOUND(cuMemFree);
  for (long step = 0; step < count; ++step) {
    CUdeviceptr address = 0;
    check(take(&address, ++bytes));
    check(give_back(address));
  }
}
