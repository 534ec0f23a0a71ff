// An elementwise expression over arrays with any strides. A work-item finds its place once, for several elements, and
// loads them all before it needs the first.
//
// The host defines GA_RANK, GA_ARRAY_COUNT, GA_STEPS, GA_THREADS and GA_TILE (a tile's side, or 0).

// Axes from the fastest to the slowest. Strides are in bytes, with the output's last.
typedef struct {
  long extent[GA_RANK];
  long stride[(GA_ARRAY_COUNT + 1) * GA_RANK];
} GaAxes;

#define GA_STRIDE(array, axis) axes.stride[(array)*GA_RANK + (axis)]
#define GA_OUT GA_ARRAY_COUNT

// Takes an index's last digit, in base `extent`. Compilers divide in 32 bits when the operands turn out to fit.
GA_FUNCTION ulong ga_take_digit(ulong* index, ulong extent) {
  const ulong whole = *index;
  *index = whole < extent ? 0 : whole / extent;
  return whole - *index * extent;
}

#if !GA_TILE
#define GA_LOAD_STEPS(name, stored, type, load, position)                             \
  stored items_##position[GA_STEPS];                                                  \
  GA_GLOBAL const char* from_##position = GA_START(char, position) + place[position]; \
  _Pragma("unroll") for (int step = 0; step < GA_STEPS; ++step) {                     \
    if (step < steps) items_##position[step] = ga_read_##stored(from_##position);     \
    from_##position += GA_STRIDE(position, 0) * gap;                                  \
  }
#define GA_FROM_STEP(name, stored, type, load, position) , load(items_##position[step])

// A work-item takes GA_STEPS elements, 2^shift apart along the table's first axis. In memory, that axis comes after
// some of the others, which have `inner` elements in all. Both share a word, which leaves more room for operands.
GA_KERNEL void ga_strided(GA_PARAMETERS(ulong walk), GaAxes axes) {
  const ulong inner = walk / 64;
  const int shift = walk % 64;
  const uint gap = 1u << shift;
  const ulong last = axes.extent[0] - 1;
  ulong rest = ga_global_id(0);
  const ulong within = inner > 1 ? ga_take_digit(&rest, inner) : 0;
  ulong at = ga_take_digit(&rest, ((last >> shift) / GA_STEPS + 1) << shift);
  at += (at >> shift << shift) * (GA_STEPS - 1);
  if (at > last) return;
  const int steps = min((last - at) >> shift, (ulong)GA_STEPS - 1) + 1;
  rest = rest * inner + within;
  long place[GA_OUT + 1] = {0};
#pragma unroll
  for (int axis = 0; axis < GA_RANK; ++axis) {
    if (axis > 0) at = ga_take_digit(&rest, axes.extent[axis]);
#pragma unroll
    for (int array = 0; array <= GA_OUT; ++array) {
      place[array] += (long)at * GA_STRIDE(array, axis);
    }
    if (rest == 0) break;
  }
  if (rest != 0) return;
  GA_ARRAYS(GA_LOAD_STEPS)
  GA_GLOBAL char* to = out + out_offset + place[GA_OUT];
#pragma unroll
  for (int step = 0; step < GA_STEPS; ++step) {
    if (step < steps) ga_write_GaResult(to, ga_evaluate(0 GA_ARRAYS(GA_FROM_STEP) GA_SCALARS(GA_SCALAR)));
    to += GA_STRIDE(GA_OUT, 0) * gap;
  }
}
#else
#define GA_ROWS (GA_THREADS / GA_TILE)

// Neighbouring work-items read along the axis on which the array is denser. Past an edge they read the edge again.
// A tile's odd pitch spreads its columns over the memory banks.
#define GA_LOAD_TILE(name, stored, type, load, position)                                                             \
  GA_SHARED stored tile_##position[GA_TILE][GA_TILE + 1];                                                            \
  const bool across_##position = (across >> position & 1) != 0;                                                      \
  _Pragma("unroll") for (int step = 0; step < GA_TILE; step += GA_ROWS) {                                            \
    const long along = min(lane, across_##position ? last[1] : last[0]) *                                            \
                       (across_##position ? GA_STRIDE(position, 1) : GA_STRIDE(position, 0));                        \
    const long down = min(row + step, across_##position ? last[0] : last[1]) *                                       \
                      (across_##position ? GA_STRIDE(position, 0) : GA_STRIDE(position, 1));                         \
    tile_##position[row + step][lane] = ga_read_##stored(GA_START(char, position) + place[position] + along + down); \
  }
#define GA_FROM_TILE(name, stored, type, load, position) \
  , load(tile_##position[across_##position ? lane : y][across_##position ? y : lane])

// Each work-group takes a square of the first two axes. `across` has a bit for each array that is denser on the second.
GA_KERNEL void GA_GROUP_SIZE(GA_THREADS) ga_tiled(GA_PARAMETERS(ulong across), GaAxes axes) {
  const int lane = ga_local_id(0) % GA_TILE;
  const int row = ga_local_id(0) / GA_TILE;
  long place[GA_OUT + 1] = {0};
  ulong rest = ga_group_id(0);
  int last[2];
#pragma unroll
  for (int axis = 0; axis < GA_RANK; ++axis) {
    const long side = axis < 2 ? GA_TILE : 1;
    const long at = side * ga_take_digit(&rest, (axes.extent[axis] - 1) / side + 1);
    if (axis < 2) last[axis] = min(axes.extent[axis] - at, side) - 1;
#pragma unroll
    for (int array = 0; array <= GA_OUT; ++array) {
      place[array] += at * GA_STRIDE(array, axis);
    }
    if (axis > 0 && rest == 0) break;
  }
  GA_ARRAYS(GA_LOAD_TILE)
  // In place, the edge that was read again is about to be written.
  ga_barrier();
  GA_GLOBAL char* to = out + out_offset + place[GA_OUT] + lane * GA_STRIDE(GA_OUT, 0);
#pragma unroll 4
  for (int y = row; y <= last[1] && lane <= last[0]; y += GA_ROWS) {
    ga_write_GaResult(to + y * GA_STRIDE(GA_OUT, 1), ga_evaluate(0 GA_ARRAYS(GA_FROM_TILE) GA_SCALARS(GA_SCALAR)));
  }
}
#endif
