// An elementwise expression of one array whose fastest axes are others than the result's. The result's fastest axes
// count as one, "along", and the operand's as another, "across". A work-group takes a rectangle of those two, a sheet.
// It reads the sheet's rows as aligned vectors, and writes its columns.
//
// The memory is slow to join the parts of a sector that different work-groups write. So each sector is written whole,
// by the sheet in which it starts, which reads some more rows for it.
//
// The host defines GA_RANK, GA_LENGTH and GA_BREADTH (the largest sheet). sheet_plan.hpp explains the structs.

typedef struct {
  long stride[2];
  GaDivisor base;
  int unused;
} GaSheetDigit;

typedef struct {
  long end;
  GaDivisor abreast, sheets[2];
  int extent[2], side[2], more_rows, has_ends, first_across, first_outer, next;
  long next_stride;
  GaSheetDigit digits[GA_RANK];
} GaSheets;

// From its first vector. `in_tile` is that of a word, plus the bytes by which the word is off alignment in the operand.
typedef struct __attribute__((aligned(16))) {
  long start;
  int in_tile;
  short bytes;
  short skipped;  // 16 if the first vector has nothing of the row, and only the word after it counts.
} GaRow;

// Whole sectors, and the items of part of one on either side.
typedef struct __attribute__((aligned(16))) {
  long start;
  int in_tile;
  uint counts;  // The words of those sectors times 2^16, plus the items before times 2^8, plus those after.
} GaColumn;

#define GA_RESULT_BYTES ((int)sizeof(GaResult))
#define GA_SECTOR_ITEMS (32 / GA_RESULT_BYTES)
#define GA_ROWS (GA_LENGTH + GA_SECTOR_ITEMS - 1)
#define GA_ROW_VECTORS (GA_BREADTH * GA_ITEM_BYTES / 16 + 1)
// It has room for what vectors bring along. An odd number of items spreads a column's words over the memory banks.
#define GA_PITCH ((GA_BREADTH - 1) * GA_ITEM_BYTES + 32)
#define GA_LOADS ((GA_ROWS * GA_ROW_VECTORS + GA_THREADS - 1) / GA_THREADS)
// A team of work-items writes one column, and each of them has GA_STORES of its words.
#define GA_LANES 32
#define GA_TEAMS (GA_THREADS / GA_LANES)
#define GA_STORES (GA_LENGTH / GA_PACK / GA_LANES)
#define GA_AT_ONCE (GA_STORES < 4 ? 4 / GA_STORES : 1)
#define GA_COLUMNS ((GA_BREADTH - 1) / (GA_AT_ONCE * GA_TEAMS) * GA_AT_ONCE * GA_TEAMS + GA_AT_ONCE * GA_TEAMS)
#define GA_IN_TILE(type, at) (*(GA_LOCAL type*)((GA_LOCAL char*)tile + (at)))

typedef struct {
  long start[2];
  // In the result, a whole stretch along may lie directly before and after this one.
  bool follows, is_followed;
} GaPlace;

// An element's offsets in the two arrays. Past the end along, it goes on with what follows in the result.
GA_FUNCTION GaPlace ga_find_place(const GaSheets* plan, int along, int across, int outer) {
  GaPlace place = {{0, 0}, false, false};
  int number = along;
#pragma unroll
  for (int digit = 0; digit < GA_RANK; ++digit) {
    if (digit == plan->first_across) number = across;
    if (digit == plan->first_outer) number = outer;
    const GaSheetDigit axis = plan->digits[digit];
    if (digit >= 2 && axis.base.value == 1) break;
    const uint at = ga_take_digit(&number, axis.base);
    place.start[GA_FROM] += at * (ulong)axis.stride[GA_FROM];
    place.start[GA_TO] += at * (ulong)axis.stride[GA_TO];
    if (digit != plan->next) continue;
    place.follows = at > 0;
    place.is_followed = at + 1 < axis.base.value;
  }
  if (along >= plan->extent[0]) place.start[GA_FROM] += plan->next_stride;
  return place;
}

// No vector, nor the word after it, may reach past `limit`, the operand's end. What that leaves out is copied here.
GA_FUNCTION GaRow ga_find_row(GA_GLOBAL const char* base, long start, long end, long limit, GA_LOCAL GaWord* tile,
                              int in_tile) {
  const long first_word = start - (in_tile & 3);
  const int shift = (int)first_word & 3;
  GaRow row;
  row.start = first_word & ~15L;
  row.in_tile = (in_tile & ~3) - ((int)first_word & 12) + shift;
  row.bytes = end - row.start - shift;
  row.skipped = (start ^ first_word) & 16;
  if (end + 20 <= limit) return row;
  const long allowed = (limit - row.start - 4) & ~15L;
  row.bytes = allowed > row.skipped ? min((long)row.bytes, allowed) : 0;
#pragma unroll 1
  for (long at = max(row.start + ((row.bytes + 15) & ~15) + shift, start); at < min(end, limit); at += GA_ITEM_BYTES) {
    GA_IN_TILE(GaItem, in_tile + (int)(at - start)) = *(GA_GLOBAL const GaItem*)(base + at);
  }
  return row;
}

// A sheet has `length` items of the column that starts at `start`, from `first` along. It leaves those before the first
// whole sector to the sheet before it, if there is one.
GA_FUNCTION GaColumn ga_find_column(const GaSheets* plan, int first, int length, long start, GaPlace place) {
  const int head = (-(int)start & 31) / GA_RESULT_BYTES;
  const int to_sector = (head - length) & (GA_SECTOR_ITEMS - 1);
  const int end = length + (place.is_followed ? to_sector : min(to_sector, plan->extent[0] - first - length));
  const int from_head = max(end - head, 0);
  GaColumn column;
  column.start = start + head * GA_RESULT_BYTES;
  column.in_tile = head * GA_PITCH;
  const int before = first > 0 || place.follows ? 0 : head;
  column.counts = (from_head & -GA_SECTOR_ITEMS) / GA_PACK << 16 | before << 8 | from_head % GA_SECTOR_ITEMS;
  return column;
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_sheets(GA_PARAMETERS(long unused), GaSheets plan) {
  GA_SHARED GaWord tile[(GA_ROWS * GA_PITCH + 16) / GA_WORD_BYTES + 1];
  GA_SHARED GaRow rows[GA_ROWS];
  GA_SHARED GaColumn columns[GA_COLUMNS];
  const int own = ga_local_id(0);
  int outer = (int)ga_group_id(0);
  const int among_abreast = ga_take_digit(&outer, plan.abreast);
  const int first_row = ga_take_digit(&outer, plan.sheets[0]) * plan.side[0];
  const int first_column =
      (ga_take_digit(&outer, plan.sheets[1]) * (int)plan.abreast.value + among_abreast) * plan.side[1];
  const int length = min(plan.side[0], plan.extent[0] - first_row);
  const int width = min(plan.side[1], plan.extent[1] - first_column);
  const int height = min(length + plan.more_rows, plan.next < 0 ? plan.extent[0] - first_row : GA_ROWS);
  if (width <= 0) return;

  // With a constant step, Oclgrind's optimiser makes an integer of two bits, which it cannot run.
  const int threads = ga_local_size(0);
#pragma unroll 1
  for (int number = own; number < height; number += threads) {
    const long start = ga_offset_0 + ga_find_place(&plan, first_row + number, first_column, outer).start[GA_FROM];
    rows[number] = ga_find_row(ga_base_0, start, start + width * GA_ITEM_BYTES, plan.end, tile, 16 + number * GA_PITCH);
  }
  // The work-items with the fewest rows find the columns.
#pragma unroll 1
  for (int number = GA_THREADS - 1 - own; number < GA_COLUMNS; number += GA_THREADS) {
    const GaPlace place = ga_find_place(&plan, first_row, first_column + number, outer);
    GaColumn column = ga_find_column(&plan, first_row, length, out_offset + place.start[GA_TO], place);
    column.in_tile += 16 + min(number, width - 1) * GA_ITEM_BYTES;
    if (number >= width) column.counts = 0;
    columns[number] = column;
  }
  ga_local_barrier();

  // Narrow items are shifted into the tile's words, which takes the word after each vector too.
  GaVector vectors[GA_LOADS];
  uint afters[GA_LOADS];
  int targets[GA_LOADS];
#pragma unroll
  for (int step = 0; step < GA_LOADS; ++step) {
    const int number = (uint)(own + step * GA_THREADS) / GA_ROW_VECTORS;
    const int at = 16 * (own + step * GA_THREADS - number * GA_ROW_VECTORS);
    const GaRow row = rows[min(number, height - 1)];
    const long source = row.start + (uint)(GA_ITEM_BYTES < 4 ? max(at, (int)row.skipped) : at);
    targets[step] = number < height && at < row.bytes ? row.in_tile + at : -1;
    if (targets[step] >= 0) vectors[step] = *(GA_GLOBAL const GaVector*)(ga_base_0 + source);
    if (GA_ITEM_BYTES < 4 && targets[step] >= 0)
      afters[step] = *(GA_GLOBAL const uint*)(ga_base_0 + (row.start + (uint)at + 16));
  }
#pragma unroll
  for (int step = 0; step < GA_LOADS; ++step) {
    if (targets[step] < 0) continue;
    GA_LOCAL GaWord* const target = &GA_IN_TILE(GaWord, targets[step] & ~3);
#pragma unroll
    for (int word = 0; word < GA_VECTOR_WORDS; ++word) {
      const GaWord low = vectors[step].word[word];
      const uint high = word + 1 < GA_VECTOR_WORDS ? vectors[step].word[(word + 1) % GA_VECTOR_WORDS] : afters[step];
      target[word] = GA_ITEM_BYTES < 4 ? ga_word_within(low, high, 8 * targets[step]) : low;
    }
  }
  ga_local_barrier();

  const int lane = (uint)own % GA_LANES;
#pragma unroll 1
  for (int first = (uint)own / GA_LANES; first < width; first += GA_AT_ONCE * GA_TEAMS) {
    // All items are asked for before the first is needed, even those that a short column does not have.
    GaColumn taken[GA_AT_ONCE];
    GaItem items[GA_AT_ONCE][GA_STORES][GA_PACK];
#pragma unroll
    for (int turn = 0; turn < GA_AT_ONCE; ++turn) {
      taken[turn] = columns[first + turn * GA_TEAMS];
#pragma unroll
      for (int item = 0; item < GA_STORES * GA_PACK; ++item) {
        const int row = (lane + item / GA_PACK * GA_LANES) * GA_PACK + item % GA_PACK;
        items[turn][item / GA_PACK][item % GA_PACK] = GA_IN_TILE(volatile GaItem, taken[turn].in_tile + row * GA_PITCH);
      }
    }
#pragma unroll
    for (int turn = 0; turn < GA_AT_ONCE; ++turn) {
      GA_GLOBAL GaWritten* const target = (GA_GLOBAL GaWritten*)(out + taken[turn].start) + lane;
#pragma unroll
      for (int step = 0; step < GA_STORES; ++step) {
        if ((uint)(lane + step * GA_LANES + 1) << 16 > taken[turn].counts) continue;
        target[step * GA_LANES] = GA_WORD_OF(items[turn][step]);
      }
    }
  }

  if (!plan.has_ends || (first_row > 0 && first_row + length + GA_SECTOR_ITEMS <= plan.extent[0])) return;
#pragma unroll 1
  for (int number = (uint)own / GA_LANES; number < width; number += GA_TEAMS) {
    const GaColumn column = columns[number];
    if (column.counts % 65536 == 0) continue;
#pragma unroll
    for (int side = 0; side < 2; ++side) {
      if (lane >= (int)(column.counts >> (side == 0 ? 8 : 0) & 255)) continue;
      const int item = side == 0 ? -1 - lane : (int)(column.counts >> 16) * GA_PACK + lane;
      ((GA_GLOBAL GaResult*)(out + column.start))[item] =
          GA_RESULT_OF(GA_IN_TILE(GaItem, column.in_tile + item * GA_PITCH));
    }
  }
}
