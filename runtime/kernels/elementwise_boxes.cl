// An elementwise expression of one array that lies otherwise than its result. A work-group takes a box of elements
// over any number of axes. It reads the box into a tile as aligned vectors, and writes it from there as aligned words.
//
// A run is a part of the box that is contiguous in one of the two arrays. A run has the same offset within a vector in
// the tile as in the operand, so no load needs to be shifted.
//
// The host defines GA_RANK, GA_TILE_BYTES, GA_STORES (a work-item's words of a run) and GA_LOOSE_ENDS (some run of the
// result starts or ends inside a word). box_plan.hpp explains the structs.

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
  int tile_shift, skew_shift;
  GaBoxDigit boxes[GA_RANK];
  GaRunDigit digits[3][GA_RANK];
} GaBoxes;

typedef struct __attribute__((aligned(16))) {
  long start;
  int in_tile, length;
} GaRun;

#define GA_LOADS ((GA_TILE_BYTES / 16 + GA_THREADS - 1) / GA_THREADS)

#define GA_ITEMS 2
#define GA_SKEWED(at) ((at) + (int)((uint)(at) >> plan.skew_shift) * GA_WORD_BYTES)
#define GA_IN_TILE(type, at) (*(GA_LOCAL type*)((GA_LOCAL char*)tile + GA_SKEWED(at)))
#define GA_RESULT_BITS (8 * (int)sizeof(GaResult))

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

// Finds a run from the box's first. `lost` is what the box lacks along its open axes.
GA_FUNCTION GaRun ga_find_run(GaRun run, int number, GaRuns all, const GaRunDigit* digits, const int* lost) {
  int room[3] = {all.room[0] - lost[0], all.room[1] - lost[1], all.room[2]};
#pragma unroll
  for (int digit = 0; digit < GA_RANK; ++digit) {
    if (digits[digit].base.value == 1) break;
    ga_advance(&run, room, &number, digits[digit]);
  }
  run.length = min(min(all.length, room[0]), min(room[1], room[2]));
  return run;
}

GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_boxes(GA_PARAMETERS(long shift), GaBoxes plan) {
  GA_SHARED GaWord tile[GA_TILE_BYTES / GA_WORD_BYTES + GA_TILE_BYTES / 128];
  GA_SHARED GaRun loads[GA_THREADS];
  GA_SHARED GaRun stores[GA_THREADS];
  GA_SHARED int places[GA_THREADS];
  const int own = ga_local_id(0);
  const int count = plan.runs[GA_TO].count;
  // Different work-items find the runs of the two arrays, as far as there are enough.
  const int own_store = GA_THREADS - 1 - own;

  if (own < plan.runs[GA_FROM].count || own_store < count) {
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
    runs[GA_FROM].in_tile = (int)runs[GA_FROM].start & 15;
    runs[GA_TO].in_tile += runs[GA_FROM].in_tile;

    if (own < plan.runs[GA_FROM].count) {
      GaRun from = ga_find_run(runs[GA_FROM], own, plan.runs[GA_FROM], plan.digits[GA_FROM], lost[GA_FROM]);
      // From here on it starts at a vector, and its length is in bytes.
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
    }
    if (own_store < count) {
      GaRun to = ga_find_run(runs[GA_TO], own_store, plan.runs[GA_TO], plan.digits[GA_TO], lost[GA_TO]);
      // From here on it starts at a word. Its length is the items from there times 32, plus the bits before.
      const int head_bytes = GA_LOOSE_ENDS ? -(int)to.start & 3 : 0;
      to.start += head_bytes;
      to.length = 32 * (to.length - head_bytes / (int)sizeof(GaResult)) + 8 * head_bytes;
      stores[own_store] = to;
    }
  }
  ga_local_barrier();

  GaVector vectors[GA_LOADS];
  int targets[GA_LOADS];
#pragma unroll
  for (int step = 0; step < GA_LOADS; ++step) {
    int number = own + step * GA_THREADS;
    const int at = 16 * ga_take_digit(&number, plan.runs[GA_FROM].lanes);
    const GaRun run = loads[min(number, plan.runs[GA_FROM].count - 1)];
    targets[step] = number < plan.runs[GA_FROM].count && at < run.length ? GA_SKEWED(run.in_tile + at) : -1;
    if (targets[step] >= 0) vectors[step] = *(GA_GLOBAL const GaVector*)(ga_base_0 + run.start + (uint)at);
  }
  // Where each item of a run of the result is, from the run's place in the tile.
  if (own < plan.runs[GA_TO].length) {
    int number = own;
    int place = 0;
#pragma unroll
    for (int digit = 0; digit < GA_RANK; ++digit) {
      if (plan.digits[GA_ITEMS][digit].base.value == 1) break;
      place += ga_take_digit(&number, plan.digits[GA_ITEMS][digit].base) * plan.digits[GA_ITEMS][digit].pitch;
    }
    places[own] = place;
  }
#pragma unroll
  for (int step = 0; step < GA_LOADS; ++step) {
    if (targets[step] < 0) continue;
#pragma unroll
    for (int word = 0; word < GA_VECTOR_WORDS; ++word) {
      ((GA_LOCAL GaWord*)((GA_LOCAL char*)tile + targets[step]))[word] = vectors[step].word[word];
    }
  }
  ga_local_barrier();

  // A work-item writes the same words of several runs. Which items a word has depends on the run's alignment, but they
  // are among those of two packs.
  const int at_once = ga_divide(GA_THREADS, plan.runs[GA_TO].lanes);
  int first_run = own;
  const int lane = ga_take_digit(&first_run, plan.runs[GA_TO].lanes);
  uint words[GA_STORES];
  int near[GA_STORES][2 * GA_PACK];
#pragma unroll
  for (int step = 0; step < GA_STORES; ++step) {
    words[step] = lane + step * plan.runs[GA_TO].lanes.value;
#pragma unroll
    for (int item = 0; item < 2 * GA_PACK - 1; ++item) {
      near[step][item] = places[min(GA_PACK * (int)words[step] + item, plan.runs[GA_TO].length - 1)];
    }
  }
#pragma unroll 1
  for (int number = first_run < at_once ? first_run : count; number < count; number += at_once) {
    const GaRun run = stores[number];
    const int head_bits = GA_LOOSE_ENDS ? run.length & 31 : 0;
    GA_GLOBAL GaWritten* const target = (GA_GLOBAL GaWritten*)(out + run.start);
    // All items are asked for before the first is needed, without a branch. The first run stands in where this is
    // short.
    GaItem items[GA_STORES][GA_PACK];
    bool has[GA_STORES];
#pragma unroll
    for (int step = 0; step < GA_STORES; ++step) {
      has[step] = 32 * GA_PACK * ((int)words[step] + 1) <= run.length;
      const int start = has[step] ? run.in_tile : plan.tile_shift;
#pragma unroll
      for (int item = 0; item < GA_PACK; ++item) {
        const bool is_later = item < GA_PACK - 1 && item * GA_RESULT_BITS < head_bits;
        items[step][item] =
            GA_IN_TILE(volatile GaItem, start + (is_later ? near[step][GA_PACK + item] : near[step][item]));
      }
    }
#pragma unroll
    for (int step = 0; step < GA_STORES; ++step) {
      if (!has[step]) continue;
      const GaWritten word = GA_WORD_OF(items[step]);
#if GA_LOOSE_ENDS
      target[words[step]] = ga_word_within(word, word, run.length);
#else
      target[words[step]] = word;
#endif
    }
  }

  // The items before a run's first whole word, and after its last.
  if (!GA_LOOSE_ENDS) return;
  for (uint slot = own; slot < 2 * GA_PACK * count; slot += GA_THREADS) {
    const GaRun run = stores[slot / (2 * GA_PACK)];
    const int head = (run.length & 31) / GA_RESULT_BITS;
    const int length = run.length >> 5;
    const int item = (int)(slot % GA_PACK) + (slot & GA_PACK ? max(length, 0) & -GA_PACK : -GA_PACK);
    if (item < -head || item >= length) continue;
    ((GA_GLOBAL GaResult*)(out + run.start))[item] =
        GA_RESULT_OF(GA_IN_TILE(GaItem, run.in_tile + places[head + item]));
  }
}
