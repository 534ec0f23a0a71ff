// Valid OpenCL C that some compiler has stumbled on.

// Once it is inlined, this leaves notes on aliasing in the compiled code.
void add_twice(global int* restrict to, global const int* restrict from) {
  to[0] += from[0];
  to[1] += from[0];
}

kernel void call_restricted(global int* to, global const int* from) {
  add_twice(to, from);
}

// An optimiser may turn this into masks and shifts of one 128-bit integer.
typedef union {
  uint4 bits;
  uchar item[16];
} Pack;

kernel void sum_bytes(global uint4* vector, int start) {
  local Pack staged[2];
  staged[start].bits = *vector;
  Pack pack;
  pack.bits = staged[get_local_id(0)].bits;
  uchar total = start;
#pragma unroll
  for (int i = 0; i < 16; ++i) {
    const uchar before = total;
    total += pack.item[i];
    pack.item[i] = start ? before : total;
  }
  *vector = pack.bits;
}

typedef struct {
  int cell[2][3];
} Table;

kernel void take_table(global int* out, Table table) {
  *out = table.cell[1][2];
}
