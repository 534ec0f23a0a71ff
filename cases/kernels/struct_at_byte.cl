// Valid OpenCL C that has crashed a compiler: a struct copied from an address that is worked out in bytes.

typedef struct {
  int key;
  int value;
} Pair;

static inline __attribute__((always_inline)) Pair larger(Pair a, Pair b) {
  if (b.key > a.key) return b;
  return a;
}

kernel void keep_larger(global Pair* first, global const char* bytes, long offset) {
  *first = larger(*first, *(global const Pair*)(bytes + offset));
}
