// OpenCL C that an optimiser may turn into shifts of one 128-bit integer.

typedef union {
  uint4 bits;
  uchar item[16];
} Pack;

kernel void sum_bytes(global uint4* vector) {
  Pack pack;
  pack.bits = *vector;
#pragma unroll
  for (int i = 1; i < 16; ++i) {
    pack.item[i] += pack.item[i - 1];
  }
  *vector = pack.bits;
}
