// Each kernel takes 32 steps for an item. Work-items past the end, which are the extra work, do the first items again.

GA_KERNEL void hash(GA_GLOBAL uint* out, GA_GLOBAL const uint* in, uint mask) {
  const uint item = ga_global_id(0) & mask;
  uint value = in[item];
  for (uint step = 0; step < 32; ++step) {
    value = (value ^ (value >> 15)) * 0x2C1B3C6Du + step;
  }
  out[item] = value;
}

GA_KERNEL void stencil(GA_GLOBAL uint* out, GA_GLOBAL const uint* in, uint mask) {
  const uint item = ga_global_id(0) & mask;
  uint value = 0;
  for (uint step = 0; step < 32; ++step) {
    value += (step + 1) * in[(item + step) & mask];
  }
  out[item] = value;
}

GA_KERNEL void gather(GA_GLOBAL uint* out, GA_GLOBAL const uint* in, uint mask) {
  const uint item = ga_global_id(0) & mask;
  uint value = 0;
  for (uint step = 0; step < 32; ++step) {
    value += in[(in[item] * (2 * step + 1)) & mask];
  }
  out[item] = value;
}

// A matrix with 32 columns, times the square one in its first 32 rows.
GA_KERNEL void product(GA_GLOBAL uint* out, GA_GLOBAL const uint* in, uint mask) {
  const uint item = ga_global_id(0) & mask;
  uint value = 0;
  for (uint step = 0; step < 32; ++step) {
    value += in[item / 32 * 32 + step] * in[step * 32 + item % 32];
  }
  out[item] = value;
}
