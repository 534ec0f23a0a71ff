// Scans and reductions along an axis, by tiles in local memory.
//
// A work-group takes `span` items of some neighbouring lines, tile after tile, and fetches the next tile while it works
// on one. Each line has 2^shift work-items, and each of them combines a row of GA_ROW_ITEMS consecutive items. Global
// memory is read and written in the direction in which it is denser. No work-group waits for another.

#define GA_ROW_PITCH (GA_ROW_ITEMS | 1)

// The lines of a work-group, and this work-item's row.
typedef struct {
  int shift;
  int width;  // The lines of a whole tile.
  int lines;
  int own;  // This work-item's line among them.
  int row;
  long number;  // That line's, among all.
  long chunk;
  long start;
  long end;
} GaShare;

GA_FUNCTION GaShare ga_share(long lines, long count, long span, int shift) {
  GaShare share;
  share.shift = shift;
  share.width = GA_THREADS >> shift;
  const long across = (lines - 1) / share.width + 1;
  const long first = ga_group_id(0) % across * share.width;
  share.lines = min(lines - first, (long)share.width);
  share.own = ga_local_id(0) % share.width;
  share.row = ga_local_id(0) / share.width;
  share.number = first + min(share.own, share.lines - 1);
  share.chunk = ga_group_id(0) / across;
  share.start = share.chunk * span;
  share.end = min(share.start + span, count);
  return share;
}

// The items of a tile that a work-item moves: the first, and from one to the next.
typedef struct {
  int line;
  int index;
  int line_step;
  int index_step;
} GaWalk;

GA_FUNCTION GaWalk ga_walk(GaShare share, long between_lines, long stride) {
  const int id = ga_local_id(0);
  const int rows = 1 << share.shift;
  const int depth = GA_ROW_ITEMS * rows;
  const GaWalk side_by_side = {share.own, share.row, 0, rows};
  const GaWalk short_lines = {id / depth, id % depth, GA_THREADS / depth, 0};
  const GaWalk long_lines = {id / rows, id % rows, 0, rows};
  if (max(between_lines, -between_lines) < max(stride, -stride)) return side_by_side;
  if (depth <= GA_THREADS) return short_lines;
  return long_lines;
}

// Runs the statement for each of them that the lines have, in a tile of `valid` items of each.
#define GA_EACH_MOVE(walk, valid, statement)                                                            \
  _Pragma("unroll") for (int step = 0; step < GA_ROW_ITEMS; ++step) {                                   \
    const int line = walk.line + step * walk.line_step;                                                 \
    const uint index = walk.index + step * walk.index_step;                                             \
    const int slot = (index / GA_ROW_ITEMS * share.width + line) * GA_ROW_PITCH + index % GA_ROW_ITEMS; \
    if (line < share.lines && (int)index < (valid)) statement;                                          \
  }

// How many items of each line the tile has that starts at `first`.
GA_FUNCTION int ga_valid_from(GaShare share, long first) {
  return min(share.end - first, (long)GA_ROW_ITEMS << share.shift);
}

GA_FUNCTION GaValue ga_load_from(GaScan scan, long offset, long index) {
  scan.in += offset;
  return ga_load_value(scan, index);
}

// An item of a work-item's own line, as the scan combines it.
GA_FUNCTION GaItem ga_line_item(GaScan line, GaValue value, long index) {
  const GaItem item = ga_enter(line, value, ga_load_head(line, index));
  if (index == 0) return ga_first(line, item);
  return item;
}

// `items` is at least 1.
GA_FUNCTION GaItem ga_fold_row(GaScan line, GA_LOCAL const GaValue* row, long first, int items) {
  GaItem total = ga_line_item(line, row[0], first);
#pragma unroll
  for (int index = 1; index < GA_ROW_ITEMS; ++index) {
    if (index < items) total = ga_combine(total, ga_enter(line, row[index], ga_load_head(line, first + index)));
  }
  return total;
}

// `carry` combines all of the line before the row, if anything is.
GA_FUNCTION void ga_scan_row(GaScan line, GA_LOCAL GaValue* row, long first, int items, GaItem carry) {
  GaItem result = ga_advance(line, &carry, ga_line_item(line, row[0], first), first == 0);
  row[0] = ga_value(result);
#pragma unroll
  for (int index = 1; index < GA_ROW_ITEMS; ++index) {
    if (index >= items) continue;
    result = ga_advance(line, &carry, ga_enter(line, row[index], ga_load_head(line, first + index)), false);
    row[index] = ga_value(result);
  }
}

// What a work-group keeps in local memory. `offsets` has the bytes from the first line of all to each of its own, in
// the input and then in the output.
#define GA_TILE_MEMORY                                  \
  GA_SHARED GaValue tile[GA_THREADS * GA_ROW_PITCH];    \
  GA_SHARED GaItem totals[GA_THREADS + GA_THREADS / 2]; \
  GA_SHARED long offsets[2 * GA_THREADS]
#define GA_LINE_PARAMETERS GA_SCAN_PARAMETERS, long span, GaAxis inner, GaAxis outer, int shift

// Gives `carry` combined with this work-item's line. With `scans` it writes the results, and `carry` counts for all
// chunks but the first.
GA_FUNCTION GaItem ga_pass(GaScan scan, GaScan own, GaAxis inner, GaShare share, GA_LOCAL GaValue* tile,
                           GA_LOCAL GaItem* totals, GA_LOCAL long* offsets, GaItem carry, bool scans) {
  if (share.row == 0) {
    offsets[share.own] = own.in - scan.in;
    offsets[GA_THREADS + share.own] = own.out - scan.out;
  }
  const GaWalk reading = ga_walk(share, inner.in, scan.in_stride);
  const GaWalk writing = ga_walk(share, inner.out, scan.out_stride);
  GA_LOCAL GaValue* row = tile + ga_local_id(0) * GA_ROW_PITCH;
  GA_LOCAL GaItem* of_line = totals + share.own * ((1 << share.shift) + (1 << share.shift) / GA_STRIP | 1);
  const int depth = GA_ROW_ITEMS << share.shift;
  ga_local_barrier();

  GaValue loaded[GA_ROW_ITEMS];
  GA_EACH_MOVE(reading, ga_valid_from(share, share.start),
               loaded[step] = ga_load_from(scan, offsets[line], share.start + index))
  for (long first = share.start; first < share.end; first += depth) {
    const int valid = ga_valid_from(share, first);
    GA_EACH_MOVE(reading, valid, tile[slot] = loaded[step])
    GA_EACH_MOVE(reading, ga_valid_from(share, first + depth),
                 loaded[step] = ga_load_from(scan, offsets[line], first + depth + index))
    ga_local_barrier();

    const int rows = share.own < share.lines ? (valid - 1) / GA_ROW_ITEMS + 1 : 0;
    const int before = share.row * GA_ROW_ITEMS;
    if (share.row < rows) GA_ROW_TOTAL(of_line, share.row) = ga_fold_row(own, row, first + before, valid - before);
    ga_local_barrier();
    ga_scan_strip(of_line, share.row, rows);
    ga_local_barrier();

    const bool has_carry = first > (scans ? 0 : share.start);
    if (scans && share.row < rows) {
      GaItem earlier = ga_rows_through(of_line, max(share.row - 1, 0));
      if (has_carry && share.row > 0) earlier = ga_combine(carry, earlier);
      if (has_carry && share.row == 0) earlier = carry;
      ga_scan_row(own, row, first + before, valid - before, earlier);
    }
    if (rows > 0 && (scans ? first + depth < share.end : share.row == 0)) {
      const GaItem total = ga_rows_through(of_line, rows - 1);
      if (has_carry) carry = ga_combine(carry, total);
      if (!has_carry) carry = total;
    }
    if (!scans) continue;
    ga_local_barrier();
    GA_EACH_MOVE(
        writing, valid,
        ga_write_GaValue(scan.out + offsets[GA_THREADS + line] + (first + index) * scan.out_stride, tile[slot]))
    ga_local_barrier();
  }
  return carry;
}

// Each line gets the total of each chunk.
GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_totals(GA_LINE_PARAMETERS) {
  GA_TILE_MEMORY;
  const GaScan scan = GA_SCAN_ARGUMENTS;
  const GaShare share = ga_share(inner.extent * outer.extent, count, span, shift);
  const GaScan own = ga_line(scan, inner, outer, share.number);
  const GaItem total = ga_pass(scan, own, inner, share, tile, totals, offsets, ga_item(ga_identity(), false), false);
  if (share.row == 0 && share.own < share.lines) ga_store(own, share.chunk, total);
}

// For each line in turn, `carries` has an item for each chunk but the first, which combines those before it.
GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_scan(GA_LINE_PARAMETERS, GA_GLOBAL const GaItem* carries) {
  GA_TILE_MEMORY;
  const GaScan scan = GA_SCAN_ARGUMENTS;
  const GaShare share = ga_share(inner.extent * outer.extent, count, span, shift);
  GaItem carry = ga_item(ga_identity(), false);
  if (share.chunk > 0) carry = carries[share.number * ((count - 1) / span) + share.chunk - 1];
  ga_pass(scan, ga_line(scan, inner, outer, share.number), inner, share, tile, totals, offsets, carry, true);
}
