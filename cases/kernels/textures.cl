// For each type that a channel is read as, three kernels that read a texture at (x, y, z) coordinates.

#define READERS(name, type)                                                                                 \
  GA_KERNEL void read_1d_##name(GA_GLOBAL type##4 * out, GA_GLOBAL const float* at, GA_TEXTURE_LINEAR(t)) { \
    const long i = ga_global_id(0);                                                                         \
    out[i] = ga_fetch(type##4, t, at[3 * i]);                                                               \
  }                                                                                                         \
  GA_KERNEL void read_2d_##name(GA_GLOBAL type##4 * out, GA_GLOBAL const float* at, GA_TEXTURE_2D(t)) {     \
    const long i = ga_global_id(0);                                                                         \
    out[i] = ga_sample_2d(type##4, t, at[3 * i], at[3 * i + 1]);                                            \
  }                                                                                                         \
  GA_KERNEL void read_3d_##name(GA_GLOBAL type##4 * out, GA_GLOBAL const float* at, GA_TEXTURE_3D(t)) {     \
    const long i = ga_global_id(0);                                                                         \
    out[i] = ga_sample_3d(type##4, t, at[3 * i], at[3 * i + 1], at[3 * i + 2]);                             \
  }

READERS(float32, float)
READERS(int32, int)
READERS(uint32, uint)

GA_KERNEL void add_two(GA_GLOBAL float* out, GA_TEXTURE_2D(first), GA_TEXTURE_2D(second)) {
  const float x = ga_global_id(0) + 0.5f;
  const float y = ga_global_id(1) + 0.5f;
  out[ga_global_id(1) * ga_global_size(0) + ga_global_id(0)] =
      ga_sample_2d(float4, first, x, y).x + ga_sample_2d(float4, second, y, x).x;
}

#if defined(GA_CUDA) || defined(cl_khr_fp64)
GA_KERNEL void fetch_doubles(GA_GLOBAL double* out, GA_TEXTURE_LINEAR(t)) {
  const uint4 texel = ga_fetch(uint4, t, ga_global_id(0));
  out[ga_global_id(0)] = ga_texel_to_double(texel);
}
#endif
