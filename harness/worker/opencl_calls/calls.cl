#ifdef WITH_HEADER
#include "bias.h"
#endif
#ifndef BIAS
#define BIAS 0
#endif
#ifdef BROKEN
#error it is not meant to build
#endif

// Each work-item copies one byte and adds to it. `origin` is the global offset that the launch should have.
kernel void add(global uchar* to, ulong to_offset, global const uchar* from, ulong from_offset, ushort amount,
                uint4 origin, local uchar* spare) {
  const size_t x = get_global_id(0) - origin.x, y = get_global_id(1) - origin.y, z = get_global_id(2) - origin.z;
  if (x >= get_global_size(0) || y >= get_global_size(1) || z >= get_global_size(2)) return;
  const size_t item = x + get_global_size(0) * (y + get_global_size(1) * z);
  const size_t own = get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2));
  spare[own] = from[from_offset + item];
  to[to_offset + item] = spare[own] + amount + (amount >> 8) + BIAS;
}

#ifdef __IMAGE_SUPPORT__
kernel void fetch(global uchar* to, ulong to_offset, read_only image2d_t image, sampler_t sampler) {
  const int2 place = (int2)(get_global_id(0), get_global_id(1));
  vstore4(convert_uchar4(read_imageui(image, sampler, place)), place.x + get_global_size(0) * place.y, to + to_offset);
}
#endif
