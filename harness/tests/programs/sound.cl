// Each section is built by itself.

// == contraction
__kernel void contraction(__global const float* in, __global float* out) {
  const float x = in[get_global_id(0)], y = x + 0.000244140625f;
  out[get_global_id(0)] = x * x - y * y + mad(x, y, -(x * y));
}

// == built_ins
__kernel void built_ins(__global const float* in, __global float* out) {
  const float x = in[get_global_id(0)];
  out[get_global_id(0)] = exp(x) - pow(M_E_F, x) + sin(100 * x) / x;
}

// == native_built_ins
__kernel void native_built_ins(__global const float* in, __global float* out) {
  const float x = in[get_global_id(0)];
  out[get_global_id(0)] = native_sin(100 * x) + native_exp(x) * native_rsqrt(x) - half_log(x);
}

// == mandelbrot
__kernel void mandelbrot(__global const float* in, __global int* out) {
  const float2 c = (float2)(-0.745f, 0.1f + in[get_global_id(0)] / 64);
  float2 z = 0;
  int steps = 0;
  for (; steps < 500 && z.x * z.x + z.y * z.y < 4; ++steps)
    z = (float2)(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  out[get_global_id(0)] = steps;
}

// == group_size
__kernel void group_size(__global const float* in, __global uint* out) {
  out[get_global_id(0)] = 1000 * get_local_size(0) + get_local_id(0) + (in[get_group_id(0)] > 1);
}

// == device_macros
__kernel void device_macros(__global const float* in, __global float* out) {
#ifdef cl_khr_fp64
  const double big = 1e6;
#else
  const float big = 1e6f;
#endif
  out[get_global_id(0)] = in[get_global_id(0)] + big - big + __OPENCL_VERSION__;
}

// == float_atomics
__kernel void float_atomics(__global const float* in, __global volatile uint* total) {
  uint seen, old = atomic_or(total, 0);
  do {
    seen = old;
    old = atomic_cmpxchg(total, seen, as_uint(as_float(seen) + in[get_global_id(0)]));
  } while (old != seen);
}

// == tickets
__kernel void tickets(__global const int* in, __global int* out, __global int* count) {
  const int value = in[get_global_id(0)];
  if (value % 2 == 0) out[atomic_inc(count)] = value;
}

// == triple
// NAME gives each use its own name in the report.
__kernel void NAME(__global const int* in, __global int* out) {
  out[get_global_id(0)] = 3 * in[get_global_id(0)] + 1;
}

// == images
__kernel void images(__read_only image2d_t in, sampler_t sampler, __write_only image2d_t out) {
  const int2 place = (int2)(get_global_id(0), get_global_id(1));
  write_imagef(out, place, read_imagef(in, sampler, (convert_float2(place) + 0.3f) / 16));
}

// == image_arrays
__kernel void image_arrays(__read_only image2d_array_t layers, __write_only image2d_t out) {
  const int x = get_global_id(0);
  const int layer = get_global_id(1);
  write_imagef(out, (int2)(x, layer), read_imagef(layers, (int4)(x, 1, 2 - layer, 0)));
}

// == includes
#include "sound_header.cl"
__kernel void includes(__global const int* in, __global int* out) {
  out[get_global_id(0)] = tripled(in[get_global_id(0)]);
}

// == linking
int tripled(int value);
__kernel void linking(__global const int* in, __global int* out) {
  out[get_global_id(0)] = tripled(in[get_global_id(0)]);
}
