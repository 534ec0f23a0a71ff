// Reads each texel's centre, moved along x.
GA_KERNEL void sample(GA_GLOBAL float* out, float shift, GA_TEXTURE_2D(t)) {
  const float x = ga_global_id(0) + 0.5f + shift;
  const float y = ga_global_id(1) + 0.5f;
  out[ga_global_id(1) * ga_global_size(0) + ga_global_id(0)] = ga_sample_2d(float4, t, x, y).x;
}
