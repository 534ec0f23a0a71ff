__kernel void minmax(__global const uint* rows, __global uint* out, uint width) {
  __local uint least[256], greatest[256];
  const uint i = get_local_id(0), row = get_group_id(0);
  uint low = 0xFFFFFFFF, high = 0;
  for (uint k = i; k < width; k += get_local_size(0)) {
    low = min(low, rows[row * width + k]);
    high = max(high, rows[row * width + k]);
  }
  least[i] = low;
  greatest[i] = high;
  barrier(CLK_LOCAL_MEM_FENCE);
  for (uint stride = 1; stride < get_local_size(0); stride *= 2) {
    if (i % (2 * stride) == 0) {
      least[i] = min(least[i], least[i + stride]);
      greatest[i] = max(greatest[i], greatest[i + stride]);
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (i == 0) {
    out[2 * row] = least[0];
    out[2 * row + 1] = greatest[0];
  }
}
