// Scans and reductions of lines that have at most GA_ROW_ITEMS items. A work-item takes GA_LINES whole lines, and loads
// them all before it needs the first.

// There is a work-item for each of the first `apart.extent` lines, and `apart` leads from one of its lines to the next.
#define GA_LINE_PARAMETERS GA_SCAN_PARAMETERS, GaAxis inner, GaAxis outer, GaAxis apart

GA_FUNCTION void ga_pass(GaScan scan, GaAxis inner, GaAxis outer, GaAxis apart, bool scans) {
  const long number = ga_global_id(0);
  if (number >= apart.extent) return;
  const GaScan own = ga_line(scan, inner, outer, number);
  const long later = inner.extent * outer.extent - number;
  const int items = scan.count;
  GaValue loaded[GA_LINES][GA_ROW_ITEMS];
#pragma unroll
  for (int taken = 0; taken < GA_LINES; ++taken) {
    if (taken * apart.extent >= later) continue;
#pragma unroll
    for (int index = 0; index < GA_ROW_ITEMS; ++index) {
      if (index < items) loaded[taken][index] = ga_load_value(ga_moved(own, apart, taken), index);
    }
  }
#pragma unroll
  for (int taken = 0; taken < GA_LINES; ++taken) {
    if (taken * apart.extent >= later) continue;
    const GaScan line = ga_moved(own, apart, taken);
    GaItem carry = ga_item(ga_identity(), false);
#pragma unroll
    for (int index = 0; index < GA_ROW_ITEMS; ++index) {
      if (index >= items) continue;
      const GaItem result = ga_advance(line, &carry, ga_line_item(line, loaded[taken][index], index), index == 0);
      if (scans) ga_write_GaValue(line.out + index * line.out_stride, ga_value(result));
    }
    if (!scans) ga_write_GaValue(line.out, ga_value(carry));
  }
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_totals(GA_LINE_PARAMETERS) {
  const GaScan scan = GA_SCAN_ARGUMENTS;
  ga_pass(scan, inner, outer, apart, false);
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_scan(GA_LINE_PARAMETERS) {
  const GaScan scan = GA_SCAN_ARGUMENTS;
  ga_pass(scan, inner, outer, apart, true);
}
