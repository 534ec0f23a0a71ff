// The portable path: find each tile's total, scan the totals, then scan each tile from its carry.
//
// No work-group waits for another, no warp width is assumed, and every loop is short.

#define GA_ROW_TOTAL_SLOTS (GA_THREADS + GA_THREADS / GA_STRIP + 1)

GA_FUNCTION int ga_rows_in(int valid) {
  return (valid + GA_ROW_ITEMS - 1) / GA_ROW_ITEMS;
}

GA_FUNCTION ulong ga_load_and_total(GaScan scan, GA_LOCAL GaPack* tile, GA_LOCAL GaItem* totals, int valid) {
  const ulong starts = ga_load_tile(scan, tile, ga_group_id(0), valid);
  ga_local_barrier();
  GA_ROW_TOTAL(totals, ga_local_id(0)) = ga_fold_row(scan, tile, starts, ga_row_count(valid));
  ga_local_barrier();
  ga_scan_strip(totals, ga_local_id(0), ga_rows_in(valid));
  ga_local_barrier();
  return starts;
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_totals(GA_SCAN_PARAMETERS, long span) {
  GA_SHARED GaPack tile[GA_TILE_SLOTS];
  GA_SHARED GaItem totals[GA_ROW_TOTAL_SLOTS];
  const GaScan scan = GA_SCAN_ARGUMENTS;
  const int valid = ga_tile_count(scan, ga_group_id(0));
  ga_load_and_total(scan, tile, totals, valid);
  if (ga_local_id(0) == 0) ga_store(scan, ga_group_id(0), ga_rows_through(totals, ga_rows_in(valid) - 1));
}

// carries[i] combines tiles 0 to i.
GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_scan(GA_SCAN_PARAMETERS, long span, GA_GLOBAL const GaItem* carries) {
  GA_SHARED GaPack tile[GA_TILE_SLOTS];
  GA_SHARED GaItem totals[GA_ROW_TOTAL_SLOTS];
  const GaScan scan = GA_SCAN_ARGUMENTS;
  const long tile_index = ga_group_id(0);
  const int row = ga_local_id(0);
  const int valid = ga_tile_count(scan, tile_index);
  const ulong starts = ga_load_and_total(scan, tile, totals, valid);

  if (row < ga_rows_in(valid)) {
    GaItem carry = ga_rows_through(totals, row > 0 ? row - 1 : 0);
    if (tile_index > 0 && row > 0) carry = ga_combine(carries[tile_index - 1], carry);
    if (tile_index > 0 && row == 0) carry = carries[tile_index - 1];
    ga_scan_row(scan, tile, starts, ga_row_count(valid), carry, tile_index == 0 && row == 0);
  }
  ga_local_barrier();
  ga_store_tile(scan, tile, tile_index, valid);
}
