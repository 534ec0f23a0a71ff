// Where the lines of a scan along an axis start: along an inner axis, which repeats along an outer one. The arguments
// of the scan describe the first line.

// Strides are in bytes.
typedef struct {
  long extent;
  long in;
  long heads;
  long out;
} GaAxis;

GA_FUNCTION GaScan ga_moved(GaScan scan, GaAxis axis, long steps) {
  scan.in += steps * axis.in;
  scan.heads += steps * axis.heads;
  scan.out += steps * axis.out;
  return scan;
}

GA_FUNCTION GaScan ga_line(GaScan first, GaAxis inner, GaAxis outer, long number) {
  if (number < inner.extent) return ga_moved(first, inner, number);
  return ga_moved(ga_moved(first, outer, number / inner.extent), inner, number % inner.extent);
}

// An item of a line, as the scan combines it.
GA_FUNCTION GaItem ga_line_item(GaScan line, GaValue value, long index) {
  const GaItem item = ga_enter(line, value, ga_load_head(line, index));
  if (index == 0) return ga_first(line, item);
  return item;
}
