#ifndef STEP
#define STEP 1
#endif

GA_KERNEL void count(GA_GLOBAL uint* counter) {
  counter[0] += STEP;
}
