// Valid OpenCL C that some compiler has stumbled on.

// Once it is inlined, this leaves notes on aliasing in the compiled code.
void add_twice(global int* restrict to, global const int* restrict from) {
  to[0] += from[0];
  to[1] += from[0];
}

kernel void call_restricted(global int* to, global const int* from) {
  add_twice(to, from);
}

// An optimiser may carry the three bytes of padding through the loop as one 24-bit integer.
typedef struct {
  int value;
  uchar starts;
} Flagged;

static Flagged join(Flagged a, Flagged b) {
  if (b.starts) return b;
  a.value += b.value;
  return a;
}

kernel void join_all(global Flagged* items, int count) {
  Flagged total = items[0];
  for (int i = 1; i < count; ++i) {
    total = join(total, items[i]);
  }
  items[0] = total;
}

typedef struct {
  int cell[2][3];
} Table;

kernel void take_table(global int* out, Table table) {
  *out = table.cell[1][2];
}
