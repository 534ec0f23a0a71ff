#include "loops.h"
#include "opencl_launches.h"

static void launch(long count) {
  launch_with(clSetKernelArg, clEnqueueNDRangeKernel, count);
}

/* Every size differs from those before it, as it would have to for a ledger to grow. */
static void allocate(long count) {
  static size_t bytes = 0;
  for (long step = 0; step < count; ++step) {
    check(clReleaseMemObject(make_buffer(++bytes)));
  }
}
