// The single-pass path for NVIDIA GPUs, through either API: decoupled look-back (Merrill and Garland, 2016).
//
// Tiles come in batches of 32. A work-group publishes its tile's total, and combines those before it in its batch. The
// last of a batch publishes the batch's total instead, and later that of all batches so far. Tiles combine in a fixed
// tree and batches from left to right, so floats round in the same way however the work-groups are timed.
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

// Gives GA_WARP if there is none.
GA_FUNCTION int ga_lowest_lane(uint lanes) {
  int lane;
  asm("{ .reg .b32 t; brev.b32 t, %1; clz.b32 %0, t; }" : "=r"(lane) : "r"(lanes));
  return lane;
}

// A descriptor has a 64-bit cell for each 32 bits of an item. The upper half of every cell is a tag: the
// launch's epoch, and whether the item combines all batches so far. Cells with equal tags
// were written together, so items of any size need no fence, and old launches need no clearing.
// The host rounds GA_DESCRIPTOR_CELLS up to a 32-byte sector; descriptors that share one are much slower.
#define GA_TAG(epoch, complete) ((epoch) << 1 | (complete))

#if GA_NVIDIA_ARCHITECTURE >= 70
#define GA_COHERENT "relaxed.gpu"
#else
#define GA_COHERENT "volatile"
#endif

// Tags only grow, so a maximum replaces the cell. Readers see that sooner than a store.
GA_FUNCTION void ga_publish(GA_GLOBAL ulong* descriptor, GaItem item, uint tag) {
  GaWords words;
  words.item = item;
#pragma unroll
  for (int index = 0; index < GA_WORDS; ++index) {
    const ulong cell = (ulong)tag << 32 | words.word[index];
    asm volatile("red.global.max.u64 [%0], %1;" ::"l"(descriptor + index), "l"(cell) : "memory");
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

GA_FUNCTION bool ga_waits_on(GaScan scan, uint* polls) {
  return ++*polls < GA_PATIENCE || ga_is_in_place(scan);
}

// Lane i of a warp gets the total of tile first + i, for `count` whole tiles, with the bits that their own groups get.
GA_FUNCTION GaItem ga_fold_stalled_tiles(GaScan scan, long first, int count) {
  const int lane = ga_local_id(0) % GA_WARP;
  GaItem total;
#pragma unroll 1
  for (int part = 0; part < count * GA_WARPS; ++part) {
    const long start = first * GA_TILE_ITEMS + (part * GA_WARP + lane) * GA_ROW_ITEMS;
    GaItem item = ga_load(scan, start);
    if (start == 0) item = ga_first(scan, item);
#pragma unroll 1
    for (int index = 1; index < GA_ROW_ITEMS; ++index) {
      item = ga_combine(item, ga_load(scan, start + index));
    }
    item = ga_fold_lanes(item, GA_WARP - 1);
    if (part == 0 || part == lane * GA_WARPS) {
      total = item;
    } else if (part / GA_WARPS == lane) {
      total = ga_combine(total, item);
    }
  }
  return total;
}

// A warp combines `count` tiles from the start of a batch.
GA_FUNCTION GaItem ga_look_back_in_batch(GaScan scan, GA_GLOBAL const ulong* batch, long first, int count, uint epoch) {
  const int other = min(ga_local_id(0) % GA_WARP, count - 1);
  GaItem seen;
  uint polls = 0;
  uint missing;
  do {
    missing = ga_ballot(ga_peek(batch + other * GA_DESCRIPTOR_CELLS, &seen) >> 1 != epoch);
  } while (missing != 0 && ga_waits_on(scan, &polls));
  if (missing != 0) seen = ga_fold_stalled_tiles(scan, first, count);
  return ga_fold_lanes(seen, count - 1);
}

// The batches that a warp looks at. With more the polling slows the scan, and with fewer the waiting does.
#define GA_WINDOW 4
#define GA_BATCH_DESCRIPTOR(batch) (descriptors + ((batch)*GA_WARP + GA_WARP - 1) * GA_DESCRIPTOR_CELLS)

// A warp combines the first `count` batches, starting from the nearest that is complete.
GA_FUNCTION GaItem ga_look_back_over_batches(GaScan scan, GA_GLOBAL const ulong* descriptors, int count, uint epoch) {
  const int other = max(count - 1 - min(ga_local_id(0) % GA_WARP, GA_WINDOW - 1), 0);
  GaItem seen;
  GaItem prefix;
  uint polls = 0;
  do {
    const uint tag = ga_peek(GA_BATCH_DESCRIPTOR((long)other), &seen);
    int lane = ga_lowest_lane(ga_ballot(tag == GA_TAG(epoch, 1)) & ((1u << GA_WINDOW) - 1));
    if (lane >= ga_lowest_lane(ga_ballot(tag >> 1 != epoch))) continue;
    prefix = ga_from_lane(seen, lane);
    while (lane-- > 0) {
      prefix = ga_combine(prefix, ga_from_lane(seen, lane));
    }
    return prefix;
  } while (ga_waits_on(scan, &polls));

  for (long batch = 0; batch < count; ++batch) {
    const uint tag = ga_peek(GA_BATCH_DESCRIPTOR(batch), &seen);
    const bool is_complete = ga_ballot(tag != GA_TAG(epoch, 1)) == 0;
    if (!is_complete && ga_ballot(tag != GA_TAG(epoch, 0)) != 0) {
      const GaItem tiles = ga_fold_stalled_tiles(scan, batch * GA_WARP, GA_WARP);
      seen = ga_combine(ga_fold_lanes(tiles, GA_WARP - 2), ga_from_lane(tiles, GA_WARP - 1));
    }
    prefix = is_complete || batch == 0 ? seen : ga_combine(prefix, seen);
  }
  return prefix;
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
#if GA_SEGMENTED && !GA_EVEN_SEGMENTS
  const int head = ga_local_id(0) * GA_ROW_ITEMS;
  if (head < valid) asm volatile("prefetch.global.L2 [%0];" ::"l"(scan.heads + (first + head) * scan.heads_stride));
#endif
}

// `scratch` holds the counter in its first descriptor, then one for each tile.
GA_KERNEL void GA_GROUP_SIZE(GA_THREADS)
    ga_single_pass(GA_SCAN_PARAMETERS, GA_GLOBAL ulong* scratch, uint tiles, uint epoch) {
  GA_SHARED GaPack tile[GA_TILE_SLOTS];
  GA_SHARED GaItem warp_totals[GA_WARPS];
  GA_SHARED GaItem earlier_tiles;
  GA_SHARED GaItem earlier_batches;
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
  GA_GLOBAL ulong* descriptors = scratch + GA_DESCRIPTOR_CELLS;
  GA_GLOBAL ulong* own = descriptors + tile_index * GA_DESCRIPTOR_CELLS;
  // Otherwise its first reader would wait for the rest of its sector to come from memory.
  if (row == 0) asm volatile("prefetch.global.L2 [%0];" ::"l"(own));
  const int valid = ga_tile_count(scan, tile_index);
  const ulong starts = ga_load_tile(scan, tile, tile_index, valid);
  ga_local_barrier();

  const GaItem through_row = ga_scan_warp(ga_fold_row(scan, tile, starts, ga_row_count(valid)));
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

  const int batch = (uint)tile_index / GA_WARP;
  const int place = (uint)tile_index % GA_WARP;
  const bool ends_batch = place == GA_WARP - 1;
  if (row == 0 && !ends_batch) ga_publish(own, total, GA_TAG(epoch, 0));
  if (warp == 0 && place > 0) {
    const GaItem prefix =
        ga_look_back_in_batch(scan, own - place * GA_DESCRIPTOR_CELLS, tile_index - place, place, epoch);
    if (lane == 0) earlier_tiles = prefix;
    if (lane == 0 && ends_batch) {
      total = ga_combine(prefix, total);
      ga_publish(own, total, GA_TAG(epoch, batch == 0));
    }
  }
  if (warp == GA_WARPS - 1 && batch > 0) {
    const GaItem prefix = ga_look_back_over_batches(scan, descriptors, batch, epoch);
    if (lane == 0) earlier_batches = prefix;
  }
  ga_local_barrier();

  if (row == 0 && ends_batch && batch > 0) ga_publish(own, ga_combine(earlier_batches, total), GA_TAG(epoch, 1));
  if (place > 0) carry = row > 0 ? ga_combine(earlier_tiles, carry) : earlier_tiles;
  if (batch > 0) carry = row > 0 || place > 0 ? ga_combine(earlier_batches, carry) : earlier_batches;
  ga_scan_row(scan, tile, starts, ga_row_count(valid), carry, tile_index == 0 && row == 0);
  ga_local_barrier();
  ga_store_tile(scan, tile, tile_index, valid);
}
