// A small program, for the cases about building. It needs AMOUNT from a header or an option, or else adds 1.

#ifndef AMOUNT
#define AMOUNT 1
#endif

GA_KERNEL void add(GA_GLOBAL int* items) {
  items[ga_global_id(0)] += AMOUNT;
}
