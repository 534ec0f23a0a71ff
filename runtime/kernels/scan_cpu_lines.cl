// Scans and reductions along an axis on a CPU. Each work-item takes `span` whole lines, so nothing is read twice.

// Lines that lie side by side advance together. Their carries stay in the first-level cache.
#define GA_STRIP (long)(16384 / sizeof(GaItem))

// The items at one index of a line and of its neighbours.
GA_FUNCTION GaScan ga_across(GaScan scan, GaAxis inner, long index) {
  scan.in += index * scan.in_stride;
  scan.heads += index * scan.heads_stride;
  scan.out += index * scan.out_stride;
  scan.in_stride = inner.in;
  scan.heads_stride = inner.heads;
  scan.out_stride = inner.out;
  return scan;
}

#ifdef GA_TO_VECTOR
typedef struct __attribute__((packed)) {
  GaVector lanes;
} GaLanes;

// Gives the results of 16 lines, and takes their items into their carries.
GA_FUNCTION GaVector ga_advance_lines(GaScan row, GaItem* carries, long line) {
  GA_PREFETCH(row.in + line * sizeof(GaInput), 0);
  const GaVector before = ((GaLanes*)(carries + line))->lanes;
  const GaVector after = ga_apply_lanes(before, ga_load_lanes(row, line));
  ((GaLanes*)(carries + line))->lanes = after;
  return row.mode & GA_FROM_IDENTITY ? before : after;
}
#endif

GA_FUNCTION void ga_scan_strip(GaScan scan, GaAxis inner, long width, GaItem* carries, bool streams) {
  const GaScan top = ga_across(scan, inner, 0);
  for (long line = 0; line < width; ++line) {
    ga_store(top, line, ga_advance(top, carries + line, ga_first(top, ga_load(top, line)), true));
  }
  for (long index = 1; index < scan.count; ++index) {
    const GaScan row = ga_across(scan, inner, index);
    long line = 0;
#ifdef GA_TO_VECTOR
    if (ga_reads_lanes(row) && row.out_stride == sizeof(GaValue)) {
      GA_GLOBAL GaValue* results = (GA_GLOBAL GaValue*)row.out;
      for (; streams && (size_t)results % sizeof(GaVector) == 0 && line + 16 <= width; line += 16) {
        GA_STREAM(ga_advance_lines(row, carries, line), (GA_GLOBAL GaVector*)(results + line));
      }
      for (; line + 16 <= width; line += 16) {
        ((GA_GLOBAL GaLanes*)(results + line))->lanes = ga_advance_lines(row, carries, line);
      }
    }
#endif
    for (; line < width; ++line) {
      ga_store(row, line, ga_advance(row, carries + line, ga_load(row, line), false));
    }
  }
}

GA_FUNCTION void ga_fold_strip(GaScan scan, GaAxis inner, long width, GaItem* totals) {
  const GaScan top = ga_across(scan, inner, 0);
  for (long line = 0; line < width; ++line) {
    totals[line] = ga_first(top, ga_load(top, line));
  }
  for (long index = 1; index < scan.count; ++index) {
    const GaScan row = ga_across(scan, inner, index);
    long line = 0;
#ifdef GA_TO_VECTOR
    for (; ga_reads_lanes(row) && line + 16 <= width; line += 16) {
      ga_advance_lines(row, totals, line);
    }
#endif
    for (; line < width; ++line) {
      totals[line] = ga_combine(totals[line], ga_load(row, line));
    }
  }
  for (long line = 0; line < width; ++line) {
    ga_store(top, line, totals[line]);
  }
}

// With GA_REDUCES each line has one result.
GA_KERNEL void GA_GROUP_SIZE(1) ga_lines(GA_SCAN_PARAMETERS, long span, GaAxis inner, GaAxis outer) {
  const GaScan whole = GA_SCAN_ARGUMENTS;
  const long lines = inner.extent * outer.extent;
  const long end = min((ga_group_id(0) + 1) * span, lines);
  const bool are_side_by_side = abs(inner.in) < abs(in_stride);
  const bool streams = ga_streams(whole, lines * count);
  GaItem carries[GA_STRIP];
  for (long first = ga_group_id(0) * span, width; first < end; first += width) {
    const long place = first % inner.extent;
    const GaScan scan = ga_line(whole, inner, outer, first);
    width = min(min(inner.extent - place, end - first), GA_STRIP);
#if GA_REDUCES
    if (are_side_by_side) ga_fold_strip(scan, inner, width, carries);
    for (long line = 0; !are_side_by_side && line < width; ++line) {
      const GaScan own = ga_moved(scan, inner, line);
      ga_store(own, 0, ga_fold_span(own, 0, count));
    }
#else
    if (are_side_by_side) ga_scan_strip(scan, inner, width, carries, streams);
    // The cache lines at the ends of a short line would be written in both ways, which is slow.
    for (long line = 0; !are_side_by_side && line < width; ++line) {
      ga_scan_span(ga_moved(scan, inner, line), 0, count, carries, streams && count >= 1024);
    }
#endif
  }
  ga_end_streaming();
}
