// The kernels of `health`, in the portable subset. Each checks its own results, so that the device need not wait for
// the host to compare them. It keeps a tally of the work-items that ended, of those that were wrong, and of a few
// places with the bits that differ. Arithmetic is also counted by multiprocessor, where a kernel can tell which it is
// on.

#define NOTED 8
#define UNITS 1024

typedef struct {
  int ended;
  int wrong;
  uint places[NOTED];
  ulong bits[NOTED];
  int ran_on[UNITS];
  int wrong_on[UNITS];
} Tally;

GA_FUNCTION void note(GA_GLOBAL Tally* tally, uint place, ulong bits) {
  if (bits == 0) return;
  const int slot = ga_atomic_add(&tally->wrong, 1);
  if (slot >= NOTED) return;
  tally->places[slot] = place;
  tally->bits[slot] = bits;
}

GA_FUNCTION void end(GA_GLOBAL Tally* tally) {
  if (ga_local_id(0) == 0) ga_atomic_add(&tally->ended, ga_local_size(0));
}

GA_FUNCTION void end_arithmetic(GA_GLOBAL Tally* tally, int differs) {
  uint unit = UNITS;
#if HAS_PTX
  asm volatile("mov.u32 %0, %%smid;" : "=r"(unit));
#endif
  note(tally, (uint)ga_global_id(0), differs);
  end(tally);
  if (unit >= UNITS) return;
  if (ga_local_id(0) == 0) ga_atomic_add(&tally->ran_on[unit], 1);
  if (differs) ga_atomic_add(&tally->wrong_on[unit], 1);
}

// A work-item has STEPS items, and the work-items of a group take neighbouring ones.
#define STEPS 16

GA_FUNCTION uint place_of(int step) {
  return ((uint)ga_group_id(0) * STEPS + step) * ga_local_size(0) + ga_local_id(0);
}

// Bandwidth. Each lane is a multiple of its place, so that the sum of many is known from the sum of their places.

GA_KERNEL void write_lines(GA_GLOBAL uint4* to, uint seed) {
#pragma unroll
  for (int step = 0; step < STEPS; ++step) {
    const uint place = place_of(step);
    uint4 line;
    line.x = place * 0x9E3779B1u + seed;
    line.y = place * 0x85EBCA77u + seed;
    line.z = place * 0xC2B2AE3Du + seed;
    line.w = place * 0x27D4EB2Eu + seed;
    to[place] = line;
  }
}

GA_KERNEL void read_lines(GA_GLOBAL const uint4* from, uint seed, GA_GLOBAL Tally* tally) {
  uint sum = 0;
  uint places = 0;
#pragma unroll
  for (int step = 0; step < STEPS; ++step) {
    const uint4 line = from[place_of(step)];
    sum += line.x + line.y + line.z + line.w;
    places += place_of(step);
  }
  note(tally, place_of(0), sum ^ (places * (0x9E3779B1u + 0x85EBCA77u + 0xC2B2AE3Du + 0x27D4EB2Eu) + 4 * STEPS * seed));
  end(tally);
}

GA_KERNEL void copy_lines(GA_GLOBAL uint4* to, GA_GLOBAL const uint4* from) {
  to[ga_global_id(0)] = from[ga_global_id(0)];
}

GA_KERNEL void add_one(GA_GLOBAL int* count) {
  ++*count;
}

// The memory test. With a key of 0 a word is its own address, and otherwise a hash of both.

GA_FUNCTION ulong pattern(ulong address, ulong key, ulong inverted) {
  ulong word = (address ^ key) * 0xBF58476D1CE4E5B9ul;
  word = (word ^ word >> 29) * 0x94D049BB133111EBul;
  return (key == 0 ? address : word ^ word >> 32) ^ inverted;
}

GA_KERNEL void write_pattern(GA_GLOBAL ulong* to, ulong start, ulong key, ulong inverted) {
#pragma unroll
  for (int step = 0; step < STEPS; ++step) {
    to[place_of(step)] = pattern(start + 8ul * place_of(step), key, inverted);
  }
}

GA_KERNEL void read_pattern(GA_GLOBAL const ulong* from, ulong start, ulong key, ulong inverted,
                            GA_GLOBAL Tally* tally) {
#pragma unroll
  for (int step = 0; step < STEPS; ++step) {
    note(tally, place_of(step), from[place_of(step)] ^ pattern(start + 8ul * place_of(step), key, inverted));
  }
  end(tally);
}

// Arithmetic, in the type REAL, which is SCALAR or a vector of it. Points turn about the origin by two shears. That
// neither grows nor damps an error, so one wrong step shows at the end. Work-items whose ids are equal modulo CLASSES
// have the same inputs.

#ifdef REAL
#define CLASSES 32
#define POINTS 8
#define TURNS 32

GA_KERNEL void turn(GA_GLOBAL const REAL* starts, GA_GLOBAL const REAL* ends, SCALAR up, SCALAR down, int rounds,
                    GA_GLOBAL Tally* tally) {
  const int own = (int)(ga_global_id(0) % CLASSES);
  REAL x[POINTS];
  REAL y[POINTS];
#pragma unroll
  for (int point = 0; point < POINTS; ++point) {
    x[point] = starts[2 * point * CLASSES + own];
    y[point] = starts[(2 * point + 1) * CLASSES + own];
  }
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
#pragma unroll
    for (int step = 0; step < TURNS; ++step) {
#pragma unroll
      for (int point = 0; point < POINTS; ++point)
        x[point] = MULTIPLY_ADD(y[point], (REAL)(up), x[point]);
#pragma unroll
      for (int point = 0; point < POINTS; ++point)
        y[point] = MULTIPLY_ADD(x[point], (REAL)(down), y[point]);
    }
  }
  int differs = 0;
#pragma unroll
  for (int point = 0; point < POINTS; ++point) {
    differs |=
        ANY(x[point] != ends[2 * point * CLASSES + own]) || ANY(y[point] != ends[(2 * point + 1) * CLASSES + own]);
  }
  end_arithmetic(tally, differs);
}
#endif
