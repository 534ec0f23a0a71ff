// Scans and reductions along an axis, by tiles in local memory.
//
// A work-group takes `span` items of some neighbouring lines, tile after tile, and fetches the next tile while it works
// on one. Each line has some work-items, and each of them combines a row of GA_ROW_ITEMS consecutive items. That is an
// odd number, which spreads the rows over the memory banks. No work-group waits for another.

// How the host shares out the lines. line_sharing.hpp explains it.
typedef struct {
  long span;
  GaDivisor groups, neighbours, movers, step;
  int width, rows, side_by_side, steps_over_lines;
} GaSharing;

// The lines of a work-group, and this work-item's row.
typedef struct {
  long first_line;
  int lines;
  int own;  // This work-item's line among them. It is `lines` or more if it has none.
  int row;
  int chunk;
  int depth;  // The items of a line in a whole tile.
  long start;
  long end;
} GaShare;

GA_FUNCTION GaShare ga_share(GaSharing sharing, long lines, long count) {
  GaShare share;
  share.chunk = (int)ga_group_id(0);
  share.first_line = (long)ga_take_digit(&share.chunk, sharing.groups) * sharing.width;
  share.lines = min(lines - share.first_line, (long)sharing.width);
  int slow = ga_local_id(0);
  const int fast = ga_take_digit(&slow, sharing.neighbours);
  share.row = sharing.side_by_side ? slow : fast;
  share.own = !sharing.side_by_side ? slow : slow < sharing.rows ? fast : sharing.width;
  share.depth = GA_ROW_ITEMS * sharing.rows;
  share.start = share.chunk * sharing.span;
  share.end = min(share.start + sharing.span, count);
  return share;
}

// A tile has the order of the memory.
GA_FUNCTION int ga_slot(GaSharing sharing, int line, int index) {
  return sharing.side_by_side ? index * sharing.width + line : line * GA_ROW_ITEMS * sharing.rows + index;
}

// Past the last line it gives that one.
GA_FUNCTION long ga_line_number(GaShare share, int line) {
  return share.first_line + min(line, share.lines - 1);
}

// The items of a tile that a work-item moves: the first, and from one to the next. Only one of the two steps is not 0.
typedef struct {
  int line;
  int line_step;
  int index;
  int index_step;
} GaWalk;

// Neighbouring work-items move neighbouring items.
GA_FUNCTION GaWalk ga_walk(GaSharing sharing, GaShare share) {
  GaWalk walk = {share.own, 0, share.row, sharing.rows};
  if (sharing.steps_over_lines) {
    walk.line = ga_local_id(0);
    walk.index = ga_take_digit(&walk.line, sharing.movers);
    walk.line_step = sharing.step.value;
    walk.index_step = 0;
    if (walk.line >= walk.line_step) walk.line = sharing.width;
  }
  return walk;
}

// How many items of each line the tile has that starts at `first`. Past the end it is not positive.
GA_FUNCTION int ga_valid_from(GaShare share, long first) {
  return min(share.end - first, (long)share.depth);
}

// How many items a work-item moves in that tile.
GA_FUNCTION int ga_moves_from(GaSharing sharing, GaShare share, GaWalk walk, long first) {
  const int lines = share.lines - walk.line;
  const int items = ga_valid_from(share, first) - walk.index;
  if (lines <= 0 || items <= 0) return 0;
  return ga_divide((sharing.steps_over_lines ? lines : items) - 1, sharing.step) + 1;
}

// `line` is the walk's first.
GA_FUNCTION void ga_fetch_items(GaScan line, GaAxis inner, GaWalk walk, long first, int moves, GaValue* loaded) {
  const long stride = walk.line_step * inner.in + walk.index_step * line.in_stride;
  line.in += (first + walk.index) * line.in_stride;
#pragma unroll
  for (int step = 0; step < GA_ROW_ITEMS; ++step) {
    if (step < moves) loaded[step] = ga_load_value(line, 0);
    line.in += stride;
  }
}

GA_FUNCTION void ga_write_items(GaScan line, GaAxis inner, GaWalk walk, long first, int moves,
                                GA_LOCAL const GaValue* moved, int pitch) {
  const long stride = walk.line_step * inner.out + walk.index_step * line.out_stride;
  GA_GLOBAL char* to = line.out + (first + walk.index) * line.out_stride;
#pragma unroll
  for (int step = 0; step < GA_ROW_ITEMS; ++step) {
    // Scanned totals keep their own flags, which no result depends on.
    if (step < moves) ga_write_GaValue(to, moved[step * pitch]);
    to += stride;
  }
}

// `items` is at least 1.
GA_FUNCTION GaItem ga_fold_row(GaScan line, GA_LOCAL const GaValue* row, int pitch, long first, int items) {
  GaItem total = ga_line_item(line, row[0], first);
#pragma unroll
  for (int index = 1; index < GA_ROW_ITEMS; ++index) {
    if (index < items) total = ga_combine(total, ga_enter(line, row[index * pitch], ga_load_head(line, first + index)));
  }
  return total;
}

// `carry` combines all of the line before the row, if anything is.
GA_FUNCTION void ga_scan_row(GaScan line, GA_LOCAL GaValue* row, int pitch, long first, int items, GaItem carry) {
  GaItem result = ga_advance(line, &carry, ga_line_item(line, row[0], first), first == 0);
  row[0] = ga_value(result);
#pragma unroll
  for (int index = 1; index < GA_ROW_ITEMS; ++index) {
    if (index >= items) continue;
    result = ga_advance(line, &carry, ga_enter(line, row[index * pitch], ga_load_head(line, first + index)), false);
    row[index * pitch] = ga_value(result);
  }
}

#define GA_TILE_SLOTS (GA_THREADS * GA_ROW_ITEMS)
#define GA_TOTAL_SLOTS (GA_THREADS + GA_THREADS / 2)
#define GA_LINE_PARAMETERS GA_SCAN_PARAMETERS, GaAxis inner, GaAxis outer, GaSharing sharing

// With `scans` it writes the results, and `carries` has an item for each line of each chunk but the first, which
// combines the chunks before it. Otherwise each line gets the total of each chunk.
GA_FUNCTION void ga_pass(GaScan scan, GaAxis inner, GaAxis outer, GaSharing sharing, GA_LOCAL GaValue* tile,
                         GA_LOCAL GaItem* totals, GA_GLOBAL const GaItem* carries, bool scans) {
  const long lines = inner.extent * outer.extent;
  const GaShare share = ga_share(sharing, lines, scan.count);
  const GaWalk walk = ga_walk(sharing, share);
  const GaScan own = ga_line(scan, inner, outer, ga_line_number(share, share.own));
  const GaScan walked = ga_line(scan, inner, outer, ga_line_number(share, walk.line));
  const int before = share.row * GA_ROW_ITEMS;
  const int depth = share.depth;
  const int pitch = ga_slot(sharing, 0, 1);
  const int walk_pitch = ga_slot(sharing, walk.line_step, walk.index_step);
  GA_LOCAL GaValue* row = tile + ga_slot(sharing, share.own, before);
  GA_LOCAL GaValue* moved = tile + ga_slot(sharing, walk.line, walk.index);
  GA_LOCAL GaItem* of_line = totals + share.own * ((sharing.rows + sharing.rows / GA_STRIP) | 1);
  GaItem carry = ga_item(ga_identity(), false);
  if (scans && share.chunk > 0) carry = carries[(share.chunk - 1) * lines + ga_line_number(share, share.own)];

  GaValue loaded[GA_ROW_ITEMS];
  int next_moves = ga_moves_from(sharing, share, walk, share.start);
  ga_fetch_items(walked, inner, walk, share.start, next_moves, loaded);
  for (long first = share.start; first < share.end; first += depth) {
    const int moves = next_moves;
#pragma unroll
    for (int step = 0; step < GA_ROW_ITEMS; ++step) {
      if (step < moves) moved[step * walk_pitch] = loaded[step];
    }
    next_moves = ga_moves_from(sharing, share, walk, first + depth);
    if (next_moves > 0) ga_fetch_items(walked, inner, walk, first + depth, next_moves, loaded);
    ga_local_barrier();

    const int valid = ga_valid_from(share, first);
    const int rows = share.own < share.lines ? (valid - 1) / GA_ROW_ITEMS + 1 : 0;
    if (share.row < rows)
      GA_ROW_TOTAL(of_line, share.row) = ga_fold_row(own, row, pitch, first + before, valid - before);
    ga_local_barrier();
    ga_scan_strip(of_line, share.row, rows);
    ga_local_barrier();

    const bool has_carry = first > (scans ? 0 : share.start);
    if (scans && share.row < rows) {
      GaItem earlier = ga_rows_through(of_line, max(share.row - 1, 0));
      if (has_carry && share.row > 0) earlier = ga_combine(carry, earlier);
      if (has_carry && share.row == 0) earlier = carry;
      ga_scan_row(own, row, pitch, first + before, valid - before, earlier);
    }
    if (rows > 0 && (scans ? first + depth < share.end : share.row == 0)) {
      const GaItem total = ga_rows_through(of_line, rows - 1);
      if (has_carry) carry = ga_combine(carry, total);
      if (!has_carry) carry = total;
    }
    // A work-item puts the next tile's items only where it has taken results from.
    if (scans) {
      ga_local_barrier();
      ga_write_items(walked, inner, walk, first, moves, moved, walk_pitch);
    }
  }
  if (!scans && share.row == 0 && share.own < share.lines) ga_store(own, share.chunk, carry);
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_totals(GA_LINE_PARAMETERS) {
  GA_SHARED GaValue tile[GA_TILE_SLOTS];
  GA_SHARED GaItem totals[GA_TOTAL_SLOTS];
  const GaScan scan = GA_SCAN_ARGUMENTS;
  ga_pass(scan, inner, outer, sharing, tile, totals, 0, false);
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_scan(GA_LINE_PARAMETERS, GA_GLOBAL const GaItem* carries) {
  GA_SHARED GaValue tile[GA_TILE_SLOTS];
  GA_SHARED GaItem totals[GA_TOTAL_SLOTS];
  const GaScan scan = GA_SCAN_ARGUMENTS;
  ga_pass(scan, inner, outer, sharing, tile, totals, carries, true);
}
