// What the single-pass scan and reduction share on NVIDIA GPUs.

#define GA_WARP 32
#define GA_WARPS (GA_THREADS / GA_WARP)
#define GA_WORDS ((sizeof(GaItem) + 3) / 4)

typedef union {
  GaItem item;
  uint word[GA_WORDS];
} GaWords;

GA_FUNCTION GaItem ga_from_lane(GaItem item, int lane) {
  GaWords words;
  words.item = item;
#pragma unroll
  for (int index = 0; index < GA_WORDS; ++index) {
    asm volatile("shfl.sync.idx.b32 %0, %0, %1, 31, -1;" : "+r"(words.word[index]) : "r"(lane));
  }
  return words.item;
}

// Lanes 0 to this one, combined.
GA_FUNCTION GaItem ga_scan_warp(GaItem item) {
  const int lane = ga_local_id(0) % GA_WARP;
#pragma unroll
  for (int distance = 1; distance < GA_WARP; distance *= 2) {
    const GaItem earlier = ga_from_lane(item, lane - distance);
    if (lane >= distance) item = ga_combine(earlier, item);
  }
  return item;
}

// Lanes 0 to `last`, combined, for every lane.
GA_FUNCTION GaItem ga_fold_lanes(GaItem item, int last) {
  return ga_from_lane(ga_scan_warp(item), last);
}

// Gives each of `turns` callers another number. The counter wraps to zero with the last, ready for the next launch.
GA_FUNCTION uint ga_take_turn(GA_GLOBAL ulong* counter, uint turns) {
  uint turn;
  asm volatile("atom.global.inc.u32 %0, [%1], %2;" : "=r"(turn) : "l"(counter), "r"(turns - 1) : "memory");
  return turn;
}
