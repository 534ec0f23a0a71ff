// What every scan path shares: the operator, and how items are read and written.
//
// The host defines GaInput, GaValue, GaOperatorResult, GaFlag, GA_BOOL_INPUT, GA_SEGMENTED, GA_EVEN_SEGMENTS (each has
// `heads_stride` items, and no heads are read) and GA_PLAIN (values are stored just as they are combined), and replaces
// each GA_TEXT_ word with the user's text.
//
// The identity is never used as padding. It is folded into the first item of an exclusive scan, segment or
// reduction, so the operator sees only real operands.

#ifdef GA_OPENCL
#pragma OPENCL FP_CONTRACT OFF
#endif

GA_TEXT_PREAMBLE

GA_FUNCTION GaValue ga_apply(const GaValue a, const GaValue b) {
  const GaOperatorResult ga_result = GA_TEXT_EXPRESSION;
  return ga_result;
}

GA_FUNCTION GaValue ga_identity(void) {
  const GaOperatorResult ga_result = GA_TEXT_IDENTITY;
  return ga_result;
}

#if GA_SEGMENTED
// The flag is as wide as the value's alignment, so an item has no padding to be copied. The value is in an array
// because a compiler may take a copy of a struct that starts with a lone byte for a copy of that byte.
typedef struct {
  GaValue value[1];
  GaFlag head;
} GaItem;
GA_DEFINE_ACCESS(GaItem, GaFlag)

#define ga_value(item) ((item).value[0])
#define ga_is_head(item) ((item).head)

GA_FUNCTION GaItem ga_item(GaValue value, bool head) {
  GaItem item;
  ga_value(item) = value;
  item.head = head;
  return item;
}

GA_FUNCTION GaItem ga_combine(GaItem a, GaItem b) {
  if (b.head) return b;
  return ga_item(ga_apply(ga_value(a), ga_value(b)), a.head);
}
#else
typedef GaValue GaItem;

#define ga_value(item) (item)
#define ga_item(value, head) (value)
#define ga_combine ga_apply
#define ga_write_GaItem ga_write_GaValue

GA_FUNCTION bool ga_is_head(GaItem item) {
  return false;
}
#endif

// Bits of GaScan.mode. The totals of tiles are whole items, read and written by the same kernels.
#define GA_FROM_IDENTITY 1
#define GA_READS_ITEMS 2
#define GA_WRITES_ITEMS 4

typedef struct {
  GA_GLOBAL const char* in;
  GA_GLOBAL const char* heads;
  GA_GLOBAL char* out;
  long in_stride;
  long heads_stride;
  long out_stride;
  long count;
  int mode;
} GaScan;

#define GA_SCAN_PARAMETERS                                                                                  \
  GA_GLOBAL const char *in, long in_offset, long in_stride, GA_GLOBAL const char *heads, long heads_offset, \
      long heads_stride, GA_GLOBAL char *out, long out_offset, long out_stride, long count, int mode
#define GA_SCAN_ARGUMENTS \
  { in + in_offset, heads + heads_offset, out + out_offset, in_stride, heads_stride, out_stride, count, mode }

GA_FUNCTION GaValue ga_load_value(GaScan scan, long index) {
  GA_GLOBAL const char* at = scan.in + index * scan.in_stride;
#if !GA_PLAIN
  if (scan.mode & GA_READS_ITEMS) return ga_read_GaValue(at);
#endif
#if GA_BOOL_INPUT
  return ga_read_GaInput(at) != 0;
#else
  return ga_read_GaInput(at);
#endif
}

GA_FUNCTION bool ga_load_head(GaScan scan, long index) {
#if GA_EVEN_SEGMENTS
  return index % scan.heads_stride == 0;
#elif GA_SEGMENTED
  if (scan.mode & GA_READS_ITEMS) return ga_read_GaFlag(scan.in + index * scan.in_stride + sizeof(GaValue)) != 0;
  return scan.heads[index * scan.heads_stride] != 0;
#else
  return false;
#endif
}

// A value as the scan combines it.
GA_FUNCTION GaItem ga_enter(GaScan scan, GaValue value, bool head) {
  if (head && (scan.mode & GA_FROM_IDENTITY)) value = ga_apply(ga_identity(), value);
  return ga_item(value, head);
}

GA_FUNCTION GaItem ga_load(GaScan scan, long index) {
  return ga_enter(scan, ga_load_value(scan, index), ga_load_head(scan, index));
}

// The very first item, as the scan combines it.
GA_FUNCTION GaItem ga_first(GaScan scan, GaItem item) {
  if (!(scan.mode & GA_FROM_IDENTITY) || ga_is_head(item)) return item;
  return ga_item(ga_apply(ga_identity(), ga_value(item)), false);
}

GA_FUNCTION void ga_store(GaScan scan, long index, GaItem item) {
  GA_GLOBAL char* at = scan.out + index * scan.out_stride;
  if (scan.mode & GA_WRITES_ITEMS) {
    ga_write_GaItem(at, item);
  } else {
    ga_write_GaValue(at, ga_value(item));
  }
}

// Takes `item` into `carry`, and gives the result for its place. Nothing comes before a `first` item.
GA_FUNCTION GaItem ga_advance(GaScan scan, GaItem* carry, GaItem item, bool first) {
  GaItem before = ga_item(ga_identity(), false);
  if (!first && !ga_is_head(item)) before = *carry;
  if (!first) item = ga_combine(*carry, item);
  *carry = item;
  if (scan.mode & GA_FROM_IDENTITY) return before;
  return item;
}

// A reduction of nothing.
GA_KERNEL void ga_write_identity(GA_GLOBAL GaValue* out) {
  *out = ga_identity();
}
