/* Prints, for each of many short turns, the time of launches through the loader and its layers over that of launches
 * straight into the driver. Two processes can differ by more than a layer costs; two turns of one process do not. */

#include <CL/cl_icd.h>

#include "clock.h"
#include "opencl_launches.h"

enum { turns = 1000, launches = 200 };

int main(void) {
  prepare();
  /* Every OpenCL object starts with its driver's own table of functions. */
  const cl_icd_dispatch* driver = *(const cl_icd_dispatch**)queue;
  for (int turn = 0; turn < turns; ++turn) {
    double seconds[2];
    for (int half = 0; half < 2; ++half) {
      const int is_direct = (turn + half) % 2;
      const double start = now();
      launch_with(is_direct ? driver->clSetKernelArg : clSetKernelArg,
                  is_direct ? driver->clEnqueueNDRangeKernel : clEnqueueNDRangeKernel, launches);
      seconds[is_direct] = now() - start;
    }
    printf("%f\n", seconds[0] / seconds[1]);
  }
  return 0;
}
