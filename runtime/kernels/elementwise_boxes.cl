// An elementwise expression of one array that lies otherwise than its result. A work-group takes a box of elements
// over any number of axes. It reads the box into a tile as aligned vectors, and writes it from there as aligned words.
//
// A run is a part of the box that is contiguous in one of the two arrays. A run has the same offset within a word in
// the tile as in the operand, so no load needs to be shifted.
//
// The host defines GA_RANK, GA_THREADS, GA_TILE_BYTES, GaWord (what the tile is filled in), GA_PACK (the results in a
// word that is written) and GA_LOOSE_ENDS (some run of the result starts or ends inside a word). box_plan.hpp explains
// the structs.

typedef struct {
  uint value, multiplier, shift;
} GaDivisor;

typedef struct {
  long stride[2];
  GaDivisor base;
  int unused;
} GaBoxDigit;

typedef struct {
  long stride;
  GaDivisor base;
  int pitch;
  int spent[3];
  int unused;
} GaRunDigit;

typedef struct {
  long shift;
  int tile_shift;
  int lost[2];
  int unused;
} GaLastBox;

typedef struct {
  GaDivisor lanes;
  int count, length, room[3];
} GaRuns;

typedef struct {
  long end;
  GaRuns runs[2];
  GaLastBox last[2];
  int tile_shift, swizzle_shift, swizzle_mask, unused;
  GaBoxDigit boxes[GA_RANK];
  GaRunDigit digits[3][GA_RANK];
} GaBoxes;

typedef struct __attribute__((aligned(16))) {
  long start;
  int in_tile, length;
} GaRun;

#define GA_ITEM_TYPE(name, stored, type, load, position) typedef stored GaItem;
GA_ARRAYS(GA_ITEM_TYPE)
#define GA_ITEM_BYTES ((int)sizeof(GaItem))
#define GA_WORD_BYTES ((int)sizeof(GaWord))
#define GA_LOADS ((GA_TILE_BYTES / 16 + GA_THREADS - 1) / GA_THREADS)

typedef struct __attribute__((aligned(16))) {
  GaWord word[16 / GA_WORD_BYTES];
} GaVector;

#define GA_FROM 0
#define GA_TO 1
#define GA_ITEMS 2
#define GA_IN_TILE(type, at) \
  (*(GA_LOCAL type*)((GA_LOCAL char*)tile + ((at) ^ ((at) >> plan.swizzle_shift & plan.swizzle_mask))))
#define GA_FROM_TILE(name, stored, type, load, position) , load(GA_IN_TILE(GaItem, at))
#define GA_RESULT_AT() ga_evaluate(0 GA_ARRAYS(GA_FROM_TILE) GA_SCALARS(GA_SCALAR))

GA_FUNCTION int ga_divide(int index, GaDivisor by) {
  return (int)((ulong)(uint)index * by.multiplier >> by.shift);
}

// Takes an index's last digit.
GA_FUNCTION int ga_take_digit(int* index, GaDivisor base) {
  const int whole = *index;
  *index = ga_divide(whole, base);
  return whole - *index * (int)base.value;
}

// Moves a run along one digit of its number, and takes from its room what lies before it.
GA_FUNCTION void ga_advance(GaRun* run, int* room, int* number, GaRunDigit digit) {
  const uint at = ga_take_digit(number, digit.base);
  run->start += at * (ulong)digit.stride;
  run->in_tile += (int)at * digit.pitch;
#pragma unroll
  for (int bound = 0; bound < 3; ++bound) {
    room[bound] -= (int)at * digit.spent[bound];
  }
}

// The items between a run's start and its first whole word.
GA_FUNCTION int ga_head_of(GaRun run) {
  return GA_LOOSE_ENDS ? (-(int)run.start & 3) / (int)sizeof(GaResult) : 0;
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_boxes(GA_PARAMETERS(long shift), GaBoxes plan) {
  GA_SHARED GaWord tile[GA_TILE_BYTES / GA_WORD_BYTES];
  GA_SHARED GaRun loads[GA_THREADS];
  GA_SHARED GaRun stores[GA_THREADS];
  GA_SHARED int places[GA_THREADS];
  const int own = ga_local_id(0);

  GaRun runs[2] = {{ga_offset_0 + shift, 0, 0}, {out_offset, plan.tile_shift, 0}};
  int lost[2][2] = {{0}};
  int box = (int)ga_group_id(0);
#pragma unroll
  for (int digit = 0; digit < GA_RANK; ++digit) {
    if (digit >= 2 && box == 0) break;
    const uint at = ga_take_digit(&box, plan.boxes[digit].base);
    runs[GA_FROM].start += at * (ulong)plan.boxes[digit].stride[GA_FROM];
    runs[GA_TO].start += at * (ulong)plan.boxes[digit].stride[GA_TO];
    if (digit >= 2 || at + 1 < plan.boxes[digit].base.value) continue;
    const GaLastBox last = plan.last[digit % 2];
    runs[GA_FROM].start += last.shift;
    runs[GA_TO].in_tile += last.tile_shift;
    lost[GA_FROM][digit % 2] = last.lost[GA_FROM];
    lost[GA_TO][digit % 2] = last.lost[GA_TO];
  }
  const int origin = 16 + ((int)runs[GA_FROM].start & (GA_WORD_BYTES - 1));

  // Each work-item finds one run of each array, and the place in the tile of one item of the result's runs.
#pragma unroll
  for (int array = GA_FROM; array <= GA_TO; ++array) {
    const GaRuns all = plan.runs[array];
    int room[3] = {all.room[0] - lost[array][0], all.room[1] - lost[array][1], all.room[2]};
    int number = own;
#pragma unroll
    for (int digit = 0; digit < GA_RANK; ++digit) {
      if (plan.digits[array][digit].base.value == 1) break;
      ga_advance(&runs[array], room, &number, plan.digits[array][digit]);
    }
    runs[array].in_tile += origin;
    runs[array].length = own < all.count ? min(min(all.length, room[0]), min(room[1], room[2])) : 0;
  }
  int item_number = own;
  int place = 0;
#pragma unroll
  for (int digit = 0; digit < GA_RANK; ++digit) {
    if (plan.digits[GA_ITEMS][digit].base.value == 1) break;
    place += ga_take_digit(&item_number, plan.digits[GA_ITEMS][digit].base) * plan.digits[GA_ITEMS][digit].pitch;
  }

  // From here on, a run of the operand starts at a vector, and its length is in bytes.
  GaRun from = runs[GA_FROM];
  const int lead = (int)from.start & 15;
  from.length = from.length > 0 ? lead + from.length * GA_ITEM_BYTES : 0;
  from.start -= lead;
  from.in_tile -= lead;
  // No vector reaches past the operand's end.
  if (from.length > 0 && from.start + from.length > (plan.end & ~15L)) {
    const int whole = (int)((plan.end & ~15L) - from.start);
#pragma unroll 1
    for (int at = max(whole, lead); at < from.length; at += GA_ITEM_BYTES) {
      GA_IN_TILE(GaItem, from.in_tile + at) = *(GA_GLOBAL const GaItem*)(ga_base_0 + from.start + at);
    }
    from.length = whole;
  }
  loads[own] = from;
  stores[own] = runs[GA_TO];
  places[own] = place;
  ga_local_barrier();

  GaVector vectors[GA_LOADS];
  int targets[GA_LOADS];
#pragma unroll
  for (int step = 0; step < GA_LOADS; ++step) {
    int number = own + step * GA_THREADS;
    const int at = 16 * ga_take_digit(&number, plan.runs[GA_FROM].lanes);
    const GaRun run = loads[min(number, GA_THREADS - 1)];
    targets[step] = number < GA_THREADS && at < run.length ? run.in_tile + at : -1;
    if (targets[step] >= 0) vectors[step] = *(GA_GLOBAL const GaVector*)(ga_base_0 + run.start + (uint)at);
  }
#pragma unroll
  for (int step = 0; step < GA_LOADS; ++step) {
    if (targets[step] < 0) continue;
#pragma unroll
    for (int word = 0; word < 16 / GA_WORD_BYTES; ++word) {
      GA_IN_TILE(GaWord, targets[step] + word * GA_WORD_BYTES) = vectors[step].word[word];
    }
  }
  ga_local_barrier();

  // A work-item writes the same word of several runs. Which items that word has depends on the run's alignment, but
  // they are among those of two packs.
  const int count = plan.runs[GA_TO].count;
  const int at_once = ga_divide(GA_THREADS, plan.runs[GA_TO].lanes);
  int first_run = own;
  const int first_item = GA_PACK * ga_take_digit(&first_run, plan.runs[GA_TO].lanes);
  int near[2 * GA_PACK];
#pragma unroll
  for (int item = 0; item < 2 * GA_PACK - 1; ++item) {
    near[item] = places[min(first_item + item, GA_THREADS - 1)];
  }
#pragma unroll 1
  for (int number = first_run < at_once ? first_run : count; number < count; number += at_once) {
    const GaRun run = stores[number];
    const int head = ga_head_of(run);
    if (first_item + head + GA_PACK > run.length) continue;
    GA_GLOBAL GaResult* const target = (GA_GLOBAL GaResult*)(out + run.start) + (uint)(first_item + head);
#if GA_PACK == 1
    const int at = run.in_tile + near[0];
    *target = GA_RESULT_AT();
#else
    const int bits = 32 / GA_PACK;
    uint word = 0;
#pragma unroll
    for (int item = 0; item < GA_PACK; ++item) {
      const int at = run.in_tile + (item < GA_PACK - 1 && item < head ? near[GA_PACK + item] : near[item]);
      word |= ((uint)GA_RESULT_AT() & ((1u << bits) - 1)) << item * bits;
    }
    *(GA_GLOBAL uint*)target = word >> head * bits | word << (-head * bits & 31);
#endif
  }

  // The items before a run's first whole word, and after its last.
  if (!GA_LOOSE_ENDS) return;
  for (uint slot = own; slot < 2 * GA_PACK * count; slot += GA_THREADS) {
    const GaRun run = stores[slot / (2 * GA_PACK)];
    const int head = ga_head_of(run);
    const bool is_tail = (slot & GA_PACK) != 0;
    const int item = slot % GA_PACK + (is_tail ? head + (max(run.length - head, 0) & -GA_PACK) : 0);
    if (item >= run.length || (!is_tail && item >= head)) continue;
    const int at = run.in_tile + places[item];
    ((GA_GLOBAL GaResult*)(out + run.start))[item] = GA_RESULT_AT();
  }
}
