// The single-pass path for NVIDIA GPUs, through either API: decoupled look-back (Merrill and Garland, 2016).
//
// A work-group publishes its tile's total, combines what earlier tiles published, and publishes that too.
//
// Neither API promises that work-groups start in order, so one might wait for a tile that cannot start before it
// ends. After a long wait it therefore reads that tile itself (Smith, Levien and Owens, 2025). A scan in place cannot
// do that, and hands out tiles by a counter instead, so that a work-group only waits for ones that are running.

// A case defines GA_TILES_IN_REVERSE in its operator's preamble, to start the work-groups in the worst order.
#ifdef GA_TILES_IN_REVERSE
#define GA_OWN_TILE(tiles) ((tiles)-1 - ga_group_id(0))
#define GA_PATIENCE 16
#else
#define GA_OWN_TILE(tiles) ga_group_id(0)
#define GA_PATIENCE 65536
#endif

GA_FUNCTION uint ga_ballot(bool vote) {
  uint lanes;
  asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, -1; }"
               : "=r"(lanes)
               : "r"((uint)vote));
  return lanes;
}

// The lowest lane in `lanes`, or the last of the warp if there is none.
GA_FUNCTION int ga_nearest_lane(uint lanes) {
  int lane;
  asm("{ .reg .b32 t; brev.b32 t, %1; clz.b32 %0, t; }" : "=r"(lane) : "r"(lanes | 0x80000000u));
  return lane;
}

// A descriptor has a 64-bit cell for each 32 bits of an item. The upper half of every cell is a tag: the
// launch's epoch, and whether the item combines all tiles so far or just this one. Cells with equal tags
// were written together, so items of any size need no fence, and old launches need no clearing.
// The host rounds GA_DESCRIPTOR_CELLS up to a 32-byte sector; descriptors that share one are much slower.
#define GA_TAG(epoch, complete) ((epoch) << 1 | (complete))

#if GA_NVIDIA_ARCHITECTURE >= 70
#define GA_COHERENT "relaxed.gpu"
#else
#define GA_COHERENT "volatile"
#endif

GA_FUNCTION void ga_publish(GA_GLOBAL ulong* descriptor, GaItem item, uint tag) {
  GaWords words;
  words.item = item;
#pragma unroll
  for (int index = 0; index < GA_WORDS; ++index) {
    const ulong cell = (ulong)tag << 32 | words.word[index];
    asm volatile("st." GA_COHERENT ".global.u64 [%0], %1;" ::"l"(descriptor + index), "l"(cell) : "memory");
  }
}

// Gives the descriptor's tag, or 0 if it is being written.
GA_FUNCTION uint ga_peek(GA_GLOBAL const ulong* descriptor, GaItem* item) {
  GaWords words;
  uint tag = 0;
#pragma unroll
  for (int index = 0; index < GA_WORDS; ++index) {
    ulong cell;
    asm volatile("ld." GA_COHERENT ".global.u64 %0, [%1];" : "=l"(cell) : "l"(descriptor + index) : "memory");
    words.word[index] = (uint)cell;
    tag = index == 0 || tag == (uint)(cell >> 32) ? (uint)(cell >> 32) : 0;
  }
  *item = words.item;
  return tag;
}

GA_FUNCTION bool ga_is_in_place(GaScan scan) {
  return scan.in == scan.out;
}

// The total of a whole tile, by one work-item.
GA_FUNCTION GaItem ga_fold_stalled_tile(GaScan scan, long tile_index) {
  GaItem total = ga_load(scan, tile_index * GA_TILE_ITEMS);
#pragma unroll 1
  for (int index = 1; index < GA_TILE_ITEMS; ++index) {
    total = ga_combine(total, ga_load(scan, tile_index * GA_TILE_ITEMS + index));
  }
  return total;
}

// One warp combines all tiles before `tile_index`, 32 at a time from the nearest. Lane 0 gets the result.
GA_FUNCTION GaItem ga_look_back(GaScan scan, GA_GLOBAL const ulong* descriptors, long tile_index, uint epoch) {
  const int lane = ga_local_id(0);
  GaItem prefix;
  for (long nearest = tile_index - 1;; nearest -= GA_WARP) {
    // Lanes past the start read tile 0, which is only ever complete.
    const long other = nearest > lane ? nearest - lane : 0;
    GaItem seen;
    uint complete;
    int last;
    uint tag;
    uint polls = 0;
    do {
      tag = ga_peek(descriptors + other * GA_DESCRIPTOR_CELLS, &seen);
      if (++polls > GA_PATIENCE && tag >> 1 != epoch && !ga_is_in_place(scan)) {
        seen = ga_fold_stalled_tile(scan, other);
        tag = GA_TAG(epoch, other == 0);
      }
      complete = ga_ballot(tag == GA_TAG(epoch, 1));
      last = ga_nearest_lane(complete);
    } while (ga_ballot(lane <= last && tag >> 1 != epoch) != 0);

#pragma unroll
    for (int distance = 1; distance < GA_WARP; distance *= 2) {
      const GaItem earlier = ga_from_lane(seen, lane + distance);
      if (lane + distance <= last) seen = ga_combine(earlier, seen);
    }
    if (nearest < tile_index - 1 && lane == 0) seen = ga_combine(seen, prefix);
    prefix = seen;
    if (complete != 0) return prefix;
  }
}

// Fetches a tile into the second-level cache, if there is such a tile.
GA_FUNCTION void ga_prefetch_tile(GaScan scan, long tile_index) {
  const long first = tile_index * GA_TILE_ITEMS;
  if (first >= scan.count) return;
  const int valid = ga_tile_count(scan, tile_index);
  const int line = sizeof(GaInput) < 128 ? 128 / sizeof(GaInput) : 1;
  for (int index = ga_local_id(0) * line; index < valid; index += GA_THREADS * line) {
    asm volatile("prefetch.global.L2 [%0];" ::"l"(scan.in + (first + index) * scan.in_stride));
  }
}

// `scratch` holds the counter in its first descriptor, then one for each tile.
GA_KERNEL void GA_GROUP_SIZE(GA_THREADS)
    ga_single_pass(GA_SCAN_PARAMETERS, GA_GLOBAL ulong* scratch, uint tiles, uint epoch) {
  GA_SHARED GaPack tile[GA_TILE_SLOTS];
  GA_SHARED GaItem warp_totals[GA_WARPS];
  GA_SHARED GaItem earlier_tiles;
  GA_SHARED uint taken;
  const GaScan scan = GA_SCAN_ARGUMENTS;
  const int row = ga_local_id(0);
  const int lane = row % GA_WARP;
  const int warp = row / GA_WARP;

  long tile_index = GA_OWN_TILE(tiles);
  if (ga_is_in_place(scan) && tiles > 1) {
    if (row == 0) taken = ga_take_turn(scratch, tiles);
    // Some work-group takes this tile, and fetching it hides the wait for the counter.
    ga_prefetch_tile(scan, tile_index);
    ga_local_barrier();
    tile_index = taken;
  } else {
    // Work-groups start in nearly the order of their ids. Fetching the tile of one that starts a little later keeps
    // memory busy while the running ones look back.
    ga_prefetch_tile(scan, tile_index + GA_PREFETCH_LEAD);
  }
  const int valid = ga_tile_count(scan, tile_index);
  ga_load_tile(scan, tile, tile_index, valid);
  ga_local_barrier();

  const GaItem through_row = ga_scan_warp(ga_fold_row(tile, ga_row_count(valid)));
  if (lane == GA_WARP - 1) warp_totals[warp] = through_row;
  GaItem carry = ga_from_lane(through_row, lane - 1);
  ga_local_barrier();

  // Warp 0 needs the total of all warps, and the others that of the warps before them.
  GaItem total = warp_totals[0];
#pragma unroll
  for (int other = 1; other < GA_WARPS; ++other) {
    if (other < warp || warp == 0) total = ga_combine(total, warp_totals[other]);
  }
  if (warp > 0 && lane > 0) carry = ga_combine(total, carry);
  if (warp > 0 && lane == 0) carry = total;

  if (warp == 0) {
    GA_GLOBAL ulong* descriptors = scratch + GA_DESCRIPTOR_CELLS;
    GA_GLOBAL ulong* own = descriptors + tile_index * GA_DESCRIPTOR_CELLS;
    if (lane == 0) ga_publish(own, total, GA_TAG(epoch, tile_index == 0));
    if (tile_index > 0) {
      const GaItem prefix = ga_look_back(scan, descriptors, tile_index, epoch);
      if (lane == 0) {
        ga_publish(own, ga_combine(prefix, total), GA_TAG(epoch, 1));
        earlier_tiles = prefix;
      }
    }
  }
  ga_local_barrier();

  if (tile_index > 0 && row > 0) carry = ga_combine(earlier_tiles, carry);
  if (tile_index > 0 && row == 0) carry = earlier_tiles;
  ga_scan_row(scan, tile, ga_row_count(valid), carry, tile_index == 0 && row == 0);
  ga_local_barrier();
  ga_store_tile(scan, tile, tile_index, valid);
}
