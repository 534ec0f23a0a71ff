// The tests find a mistake's line by its text.

__kernel void differences(__global const float* samples, __global float* slopes, int n) {
  const int i = get_global_id(0);
  if (i >= n) return;
  slopes[i] = samples[i + 1] - samples[i];
}

__kernel void number(__global int* labels, int n) {
  const int i = get_global_id(0);
  if (i <= n) labels[i] = i + 1;
}

__kernel void scatter(__global int* table, long stride) {
  const long i = get_global_id(0);
  table[i * stride] = 1;
}

__kernel void smooth(__global const int* rough, __global int* smoothed) {
  __local int tile[64];
  const int i = get_local_id(0);
  tile[i] = rough[get_global_id(0)];
  smoothed[get_global_id(0)] = tile[max(i - 1, 0)] + tile[i] + tile[min(i + 1, 63)];
}

__kernel void mirror(__global const int* in, __global int* out, int n) {
  __local int tile[64];
  const int i = get_local_id(0);
  tile[i] = in[get_global_id(0)];
  if (get_global_id(0) < n) {
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = tile[i ^ 1];
  }
}

__kernel void stir(__global uint* states) {
  uint state = states[get_global_id(0)];
  for (int round = 0; round < 1000; ++round)
    state = (state ^ state >> 15) * 2246822519u + 1;
  states[get_global_id(0)] = state;
}

__kernel void scale(float factor, __global float* values) {
  values[get_global_id(0)] *= factor;
}

__kernel void histogram(__global const int* values, __global int* bins) {
  atomic_inc(&bins[values[get_global_id(0)]]);
}

__kernel void crop(__global const uchar* pixels, __global int* width, __global int* height, __global int* depth) {
  *depth = pixels[*width * *height];
}

__kernel void count_down(__global volatile uint* counters) {
  while (counters[get_global_id(0)] != 0)
    counters[get_global_id(0)] -= 2;
}

__kernel void stagger(__global int* restrict steps, __global int* restrict next) {
  const size_t i = get_global_id(0);
  next[i] = steps[i] + 1;
  next[i] = 2 * steps[i];
}

__kernel void pun(__global int* bits, __global int* scratch, int shift) {
  const size_t i = get_global_id(0);
  scratch[i] = 1;
  ((__global float*)scratch)[i + shift] = 2.0f;
  bits[i] = scratch[i];
}
