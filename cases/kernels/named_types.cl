// Parameters whose types only the compiler can resolve.

typedef float real;

typedef struct {
  long wide;
  int middle;
  uchar narrow;
} Record;

GA_KERNEL void take_record(GA_GLOBAL long* out, Record record) {
  out[0] = record.wide;
  out[1] = record.middle;
  out[2] = record.narrow;
}

GA_KERNEL void scale(GA_GLOBAL real* items, real factor) {
  items[ga_global_id(0)] *= factor;
}
