// A reduction in one launch, for NVIDIA GPUs. Each work-group leaves its total in memory, and the last to do so
// combines them all. Items go straight to registers, which leaves the first-level cache to the loads in flight.

// What a lane loads before the warp combines it: vectors side by side with its neighbours', or consecutive items.
#define GA_BATCH 8
#define GA_RUN 8

#if GA_PACKS_ARE_VECTORS
GA_FUNCTION GaItem ga_fold_batch(GA_GLOBAL const uint4* from) {
  GaPack packs[GA_BATCH];
#pragma unroll
  for (int step = 0; step < GA_BATCH; ++step) {
    packs[step].bits = from[step * GA_WARP + ga_local_id(0) % GA_WARP];
  }
  GaItem total;
#pragma unroll
  for (int step = 0; step < GA_BATCH; ++step) {
    GaItem item = packs[step].item[0];
#pragma unroll
    for (int index = 1; index < GA_PACK_ITEMS; ++index) {
      item = ga_combine(item, packs[step].item[index]);
    }
    item = ga_fold_lanes(item, GA_WARP - 1);
    total = step == 0 ? item : ga_combine(total, item);
  }
  return total;
}
#endif

// A lane past the end gives a real item, which no result depends on.
GA_FUNCTION GaItem ga_fold_runs(GaScan scan, long first, int valid) {
  const int start = ga_local_id(0) % GA_WARP * GA_RUN;
  GaItem item = ga_load(scan, first + (start < valid ? start : 0));
#pragma unroll
  for (int index = 1; index < GA_RUN; ++index) {
    if (start + index < valid) item = ga_combine(item, ga_load(scan, first + start + index));
  }
  return ga_fold_lanes(item, (valid - 1) / GA_RUN);
}

// One warp combines the items from `first` up to `end`.
GA_FUNCTION GaItem ga_fold_range(GaScan scan, long first, long end) {
  GaItem total;
  long at = first;
#if GA_PACKS_ARE_VECTORS
  const int batch_items = GA_BATCH * GA_WARP * GA_PACK_ITEMS;
  const bool in_vectors = ga_whole_packs(scan.in + first * scan.in_stride, scan.in_stride, batch_items) != 0;
  for (; in_vectors && at + batch_items <= end; at += batch_items) {
    const GaItem item = ga_fold_batch((GA_GLOBAL const uint4*)(scan.in + at * sizeof(GaItem)));
    total = at == first ? item : ga_combine(total, item);
  }
#endif
  for (; at < end; at += GA_WARP * GA_RUN) {
    const GaItem item = ga_fold_runs(scan, at, end - at < GA_WARP * GA_RUN ? end - at : GA_WARP * GA_RUN);
    total = at == first ? item : ga_combine(total, item);
  }
  return total;
}

// The work-group combines `span` items from `start`, in equal shares for its warps. Work-item 0 gets the result.
GA_FUNCTION GaItem ga_fold_span(GaScan scan, long start, long span, GA_LOCAL GaItem* warp_totals) {
  const long share = span / GA_WARPS;
  const int warp = ga_local_id(0) / GA_WARP;
  const long first = start + warp * share;
  if (first < scan.count) {
    const GaItem total = ga_fold_range(scan, first, first + share < scan.count ? first + share : scan.count);
    if (ga_local_id(0) % GA_WARP == 0) warp_totals[warp] = total;
  }
  ga_local_barrier();
  GaItem total = warp_totals[0];
  for (int other = 1; ga_local_id(0) == 0 && other < GA_WARPS && start + other * share < scan.count; ++other) {
    total = ga_combine(total, warp_totals[other]);
  }
  return total;
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS)
    ga_reduce(GA_SCAN_PARAMETERS, long span, GA_GLOBAL GaItem* totals, GA_GLOBAL ulong* counter, uint groups) {
  GA_SHARED GaItem warp_totals[GA_WARPS];
  GA_SHARED uint turn;
  const GaScan scan = GA_SCAN_ARGUMENTS;
  GaItem total = ga_fold_span(scan, ga_group_id(0) * span, span, warp_totals);
  if (groups > 1) {
    if (ga_local_id(0) == 0) {
      ga_write_GaItem((GA_GLOBAL char*)(totals + ga_group_id(0)), total);
      asm volatile("membar.gl;" ::: "memory");
      turn = ga_take_turn(counter, groups);
      if (turn == groups - 1) asm volatile("membar.gl;" ::: "memory");
    }
    ga_local_barrier();
    if (turn != groups - 1) return;
    const GaScan all = {(GA_GLOBAL char*)totals, scan.heads, scan.out, sizeof(GaItem), 0, 0, groups, GA_READS_ITEMS};
    // Each warp's share is whole vectors.
    const long step = GA_WARPS * GA_WARP;
    total = ga_fold_span(all, 0, (groups + step - 1) / step * step, warp_totals);
  }
  if (ga_local_id(0) == 0) ga_store(scan, 0, ga_first(scan, total));
}
