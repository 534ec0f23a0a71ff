// OpenCL C that leaves aliasing notes in the compiled code once the function is inlined.

void add_twice(global int* restrict to, global const int* restrict from) {
  to[0] += from[0];
  to[1] += from[0];
}

kernel void call(global int* to, global const int* from) {
  add_twice(to, from);
}
