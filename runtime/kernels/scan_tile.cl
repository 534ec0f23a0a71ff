// A tile of items in local memory, for the single-pass and portable paths.
//
// Work-items read and write global memory side by side, but each combines one row of consecutive items, which
// keeps the operands' order. The host defines GA_THREADS, GA_ROW_PACKS (packs in a row, even or 1) and
// GA_PACK_ITEMS. With GA_PACKS_ARE_VECTORS a pack is 16 bytes of plain values, and without it one value.
// A tile holds only values. Each work-item keeps the heads of its row as the bits of `starts`.

#define GA_ROW_ITEMS (GA_ROW_PACKS * GA_PACK_ITEMS)
#define GA_TILE_ITEMS (GA_THREADS * GA_ROW_ITEMS)
// An odd distance between rows spreads them over the memory banks.
#define GA_ROW_PITCH (GA_ROW_PACKS | 1)
#define GA_TILE_SLOTS (GA_THREADS * GA_ROW_PITCH)
#define GA_SLOT(pack) ((uint)(pack) / GA_ROW_PACKS * GA_ROW_PITCH + (uint)(pack) % GA_ROW_PACKS)
#define GA_TILE_ITEM(tile, index) GA_LANE((tile)[GA_SLOT((uint)(index) / GA_PACK_ITEMS)], (uint)(index) % GA_PACK_ITEMS)

#if GA_PACKS_ARE_VECTORS
typedef union {
  uint4 bits;
  GaValue item[GA_PACK_ITEMS];
} GaPack;

#define GA_LANE(pack, lane) (pack).item[lane]
#define GA_COPY_PACK(to, from) (to).bits = (from).bits

// How many packs can move as vectors, for `valid` items from `start`.
GA_FUNCTION int ga_whole_packs(GA_GLOBAL const char* start, long stride, int valid) {
  return stride == sizeof(GaValue) && (size_t)start % 16 == 0 ? valid / GA_PACK_ITEMS : 0;
}

#if GA_NVIDIA_ARCHITECTURE >= 80
GA_FUNCTION void ga_start_copy(GA_LOCAL GaPack* to, GA_GLOBAL const uint4* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(ga_local_address(to)), "l"(from) : "memory");
}
#endif

GA_FUNCTION void ga_load_packs(GA_LOCAL GaPack* tile, GA_GLOBAL const uint4* from, int packs) {
#if GA_NVIDIA_ARCHITECTURE >= 80
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    const int pack = step * GA_THREADS + ga_local_id(0);
    if (pack < packs) ga_start_copy(tile + GA_SLOT(pack), from + pack);
  }
  asm volatile("cp.async.wait_all;" ::: "memory");
#else
  // All loads are issued before the first is needed.
  uint4 loaded[GA_ROW_PACKS];
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    const int pack = step * GA_THREADS + ga_local_id(0);
    if (pack < packs) loaded[step] = from[pack];
  }
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    const int pack = step * GA_THREADS + ga_local_id(0);
    if (pack < packs) tile[GA_SLOT(pack)].bits = loaded[step];
  }
#endif
}

#if GA_READS_BACKWARDS
// Loads the whole packs of `valid` items that lie one below the other from `start`, and gives how many they are.
GA_FUNCTION int ga_load_reversed_packs(GA_LOCAL GaPack* tile, GA_GLOBAL const char* start, int valid) {
  GA_GLOBAL const char* end = start + sizeof(GaValue);
  const int packs = ga_whole_packs(end, sizeof(GaValue), valid);
  GaPack loaded[GA_ROW_PACKS];
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    const int pack = step * GA_THREADS + ga_local_id(0);
    if (pack < packs) loaded[step].bits = ((GA_GLOBAL const uint4*)end)[-1 - pack];
  }
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    const int pack = step * GA_THREADS + ga_local_id(0);
    if (pack >= packs) continue;
    GaPack turned;
#pragma unroll
    for (int lane = 0; lane < GA_PACK_ITEMS; ++lane) {
      turned.item[lane] = loaded[step].item[GA_PACK_ITEMS - 1 - lane];
    }
    tile[GA_SLOT(pack)].bits = turned.bits;
  }
  return packs;
}
#endif

#if GA_NVIDIA_ARCHITECTURE >= 80
// Loads a whole tile that starts `shift` bytes into a vector. It comes as aligned vectors, with one more in the last
// row's padding, and each work-item then moves its row's bytes down.
GA_FUNCTION void ga_load_shifted_packs(GA_LOCAL GaPack* tile, GA_GLOBAL const uint4* from, uint shift) {
  GA_LOCAL GaPack* row = tile + ga_local_id(0) * GA_ROW_PITCH;
  if (ga_local_id(0) == GA_THREADS - 1) ga_start_copy(row + GA_ROW_PACKS, from + GA_THREADS * GA_ROW_PACKS);
  ga_load_packs(tile, from, GA_THREADS * GA_ROW_PACKS);
  ga_local_barrier();
  const uint4 last = row[ga_local_id(0) == GA_THREADS - 1 ? GA_ROW_PACKS : GA_ROW_PITCH].bits;
  uint4 low = row[0].bits;
  ga_local_barrier();
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    const uint4 high = step + 1 < GA_ROW_PACKS ? row[step + 1].bits : last;
    uint word[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int index = 0; index < 6; ++index) {
      word[index] = shift & 8 ? word[index + 2] : word[index];
    }
#pragma unroll
    for (int index = 0; index < 5; ++index) {
      word[index] = shift & 4 ? word[index + 1] : word[index];
    }
#pragma unroll
    for (int index = 0; index < 4; ++index) {
      asm("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(word[index]) : "r"(word[index + 1]), "r"(8 * shift));
    }
    low.x = word[0], low.y = word[1], low.z = word[2], low.w = word[3];
    row[step].bits = low;
    low = high;
  }
}
#endif
#else
typedef GaValue GaPack;

#define GA_LANE(pack, lane) (pack)
#define GA_COPY_PACK(to, from) (to) = (from)
#endif

// The items of a tile: fewer than a whole one only in the last.
GA_FUNCTION int ga_tile_count(GaScan scan, long tile_index) {
  const long rest = scan.count - tile_index * GA_TILE_ITEMS;
  return rest < GA_TILE_ITEMS ? (int)rest : GA_TILE_ITEMS;
}

// The items in this work-item's row. Zero or less if the tile ends before it.
GA_FUNCTION int ga_row_count(int valid) {
  const int rest = valid - ga_local_id(0) * GA_ROW_ITEMS;
  return rest < GA_ROW_ITEMS ? rest : GA_ROW_ITEMS;
}

#if GA_SEGMENTED
#define GA_ROW_ITEM(value, index) ga_enter(scan, value, (starts >> (index)&1) != 0)
#else
#define GA_ROW_ITEM(value, index) (value)
#endif

#if GA_EVEN_SEGMENTS
GA_FUNCTION ulong ga_load_starts(GaScan scan, long first, int items) {
  const ulong length = scan.heads_stride;
  const ulong next = length - 1 - (first + length - 1) % length;
  if (next >= GA_ROW_ITEMS) return 0;
  ulong starts = 1;
  for (ulong filled = length; filled < GA_ROW_ITEMS; filled *= 2) {
    starts |= starts << filled;
  }
  return starts << next;
}
#elif GA_SEGMENTED
// A bit for each byte that is not zero.
GA_FUNCTION uint ga_byte_bits(uint bytes) {
  return ((((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) & 0x80808080u) * 0x00204081u >> 28;
}

GA_FUNCTION ulong ga_load_starts(GaScan scan, long first, int items) {
  ulong starts = 0;
  GA_GLOBAL const char* heads = scan.heads + first;
  if (GA_ROW_ITEMS % 16 == 0 && items == GA_ROW_ITEMS && scan.heads_stride == 1 && (size_t)heads % 16 == 0 &&
      !(scan.mode & GA_READS_ITEMS)) {
#pragma unroll
    for (int step = 0; step < GA_ROW_ITEMS / 16; ++step) {
      const uint4 v = ((GA_GLOBAL const uint4*)heads)[step];
      const uint bits = ga_byte_bits(v.x) | ga_byte_bits(v.y) << 4 | ga_byte_bits(v.z) << 8 | ga_byte_bits(v.w) << 12;
      starts |= (ulong)bits << 16 * step;
    }
    return starts;
  }
#pragma unroll 8
  for (int index = 0; index < items; ++index) {
    starts |= (ulong)ga_load_head(scan, first + index) << index;
  }
  return starts;
}
#endif

// Gives this work-item's `starts`.
GA_FUNCTION ulong ga_load_tile(GaScan scan, GA_LOCAL GaPack* tile, long tile_index, int valid) {
  const long first = tile_index * GA_TILE_ITEMS;
  int packs = 0;
#if GA_PACKS_ARE_VECTORS
  GA_GLOBAL const char* start = scan.in + first * scan.in_stride;
  packs = ga_whole_packs(start, scan.in_stride, valid);
  ga_load_packs(tile, (GA_GLOBAL const uint4*)start, packs);
#if GA_READS_BACKWARDS
  if (scan.in_stride == -(long)sizeof(GaValue)) packs = ga_load_reversed_packs(tile, start, valid);
#endif
#if GA_NVIDIA_ARCHITECTURE >= 80
  const uint shift = (size_t)start % 16;
  if (shift != 0 && scan.in_stride == sizeof(GaValue) && first + GA_TILE_ITEMS + GA_PACK_ITEMS <= scan.count) {
    ga_load_shifted_packs(tile, (GA_GLOBAL const uint4*)(start - shift), shift);
    packs = GA_THREADS * GA_ROW_PACKS;
  }
#endif
#endif
#pragma unroll 8
  for (int index = packs * GA_PACK_ITEMS + ga_local_id(0); index < valid; index += GA_THREADS) {
    GA_TILE_ITEM(tile, index) = ga_load_value(scan, first + index);
  }
  const bool is_first = tile_index == 0 && ga_local_id(0) == 0;
#if GA_SEGMENTED
  return ga_load_starts(scan, first + ga_local_id(0) * GA_ROW_ITEMS, ga_row_count(valid)) | is_first;
#else
  if (is_first) GA_LANE(tile[0], 0) = ga_first(scan, GA_LANE(tile[0], 0));
  return 0;
#endif
}

GA_FUNCTION void ga_store_tile(GaScan scan, GA_LOCAL const GaPack* tile, long tile_index, int valid) {
  const long first = tile_index * GA_TILE_ITEMS;
  int packs = 0;
#if GA_PACKS_ARE_VECTORS
  GA_GLOBAL char* start = scan.out + first * scan.out_stride;
  packs = ga_whole_packs(start, scan.out_stride, valid);
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    const int pack = step * GA_THREADS + ga_local_id(0);
    if (pack < packs) ((GA_GLOBAL uint4*)start)[pack] = tile[GA_SLOT(pack)].bits;
  }
#endif
#pragma unroll 8
  for (int index = packs * GA_PACK_ITEMS + ga_local_id(0); index < valid; index += GA_THREADS) {
    // Scanned totals keep their own flags, which no result depends on.
    ga_write_GaValue(scan.out + (first + index) * scan.out_stride, GA_TILE_ITEM(tile, index));
  }
}

// The total of this work-item's row. An empty row gives a real item, which no result depends on.
GA_FUNCTION GaItem ga_fold_row(GaScan scan, GA_LOCAL const GaPack* tile, ulong starts, int items) {
  GA_LOCAL const GaPack* row = items > 0 ? tile + ga_local_id(0) * GA_ROW_PITCH : tile;
  GaItem total = GA_ROW_ITEM(GA_LANE(row[0], 0), 0);
  if (items < GA_ROW_ITEMS) {
    for (int index = 1; index < items; ++index) {
      total = ga_combine(total, GA_ROW_ITEM(((GA_LOCAL const GaValue*)row)[index], index));
    }
    return total;
  }
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    GaPack pack;
    GA_COPY_PACK(pack, row[step]);
#pragma unroll
    for (int lane = 0; lane < GA_PACK_ITEMS; ++lane) {
      const GaItem item = GA_ROW_ITEM(GA_LANE(pack, lane), step * GA_PACK_ITEMS + lane);
      if (step + lane == 0) {
        total = item;
      } else {
        total = ga_combine(total, item);
      }
    }
  }
  return total;
}

// Replaces this work-item's row with its results. `carry` combines all before it, unless it is the `first`.
GA_FUNCTION void ga_scan_row(GaScan scan, GA_LOCAL GaPack* tile, ulong starts, int items, GaItem carry, bool first) {
  GA_LOCAL GaPack* row = tile + ga_local_id(0) * GA_ROW_PITCH;
  if (items < GA_ROW_ITEMS) {
    for (int index = 0; index < items; ++index) {
      GA_LOCAL GaValue* value = (GA_LOCAL GaValue*)row + index;
      const GaItem result = ga_advance(scan, &carry, GA_ROW_ITEM(*value, index), first && index == 0);
      *value = ga_value(result);
    }
    return;
  }
#pragma unroll
  for (int step = 0; step < GA_ROW_PACKS; ++step) {
    GaPack pack;
    GA_COPY_PACK(pack, row[step]);
#pragma unroll
    for (int lane = 0; lane < GA_PACK_ITEMS; ++lane) {
      const GaItem item = GA_ROW_ITEM(GA_LANE(pack, lane), step * GA_PACK_ITEMS + lane);
      const GaItem result = ga_advance(scan, &carry, item, first && step + lane == 0);
      GA_LANE(pack, lane) = ga_value(result);
    }
    GA_COPY_PACK(row[step], pack);
  }
}
