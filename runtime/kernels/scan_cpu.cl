// The CPU paths: each work-item takes `span` consecutive items.

GA_KERNEL void GA_GROUP_SIZE(1) ga_totals(GA_SCAN_PARAMETERS, long span) {
  const GaScan scan = GA_SCAN_ARGUMENTS;
  const long index = ga_group_id(0) * span;
  ga_store(scan, ga_group_id(0), ga_fold_span(scan, index, min(index + span, count)));
}

// carries[i] combines spans 0 to i.
GA_KERNEL void GA_GROUP_SIZE(1) ga_scan(GA_SCAN_PARAMETERS, long span, GA_GLOBAL const GaItem* carries) {
  const GaScan scan = GA_SCAN_ARGUMENTS;
  const long index = ga_group_id(0) * span;
  GaItem earlier;
  if (index > 0) earlier = carries[ga_group_id(0) - 1];
  ga_scan_span(scan, index, min(index + span, count), &earlier, ga_streams(scan, count));
  ga_end_streaming();
}
