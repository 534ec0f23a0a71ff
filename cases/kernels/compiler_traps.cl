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

// A copy of this goes through a pointer to bytes, which an optimiser may take for a pointer to `sum` alone.
typedef struct {
  uchar sum;
  uchar restarts;
} Run;

Run extend(Run a, Run b) {
  if (b.restarts) return b;
  a.sum += b.sum;
  return a;
}

kernel void join_runs(global Run* runs) {
  Run joined = runs[0];
  for (int i = 1; i < 3; ++i) {
    joined = extend(joined, runs[i]);
  }
  runs[0] = joined;
}

// This ends in padding. What is copied out of the union must not change when the union does.
typedef struct {
  long place;
  int value;
} Entry;

typedef union {
  uint4 bits;
  Entry item[1];
} EntryPack;

Entry larger(Entry a, Entry b) {
  const Entry result = b.value > a.value ? b : a;
  return result;
}

kernel void keep_larger(global uint4* entries, global int* out) {
  EntryPack pack;
  pack.bits = entries[0];
  Entry kept = pack.item[0];
  pack.bits = entries[1];
  kept = larger(kept, pack.item[0]);
  pack.item[0] = kept;
  out[0] = pack.bits.x;
  out[1] = pack.bits.z;
}

typedef struct {
  int cell[2][3];
} Table;

kernel void take_table(global int* out, Table table) {
  *out = table.cell[1][2];
}
