// A sound kernel for each planted defect, in words that the defect's pattern matches. Each is built by itself.

// == inexact
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  out[i] = exp(x);
}

// == no_range_reduction
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  out[i] = sin(x);
}

// == unfused
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2];
  out[i] = fma(x, y, z);
}

// == fused_when_forbidden
#pragma OPENCL FP_CONTRACT OFF
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[3 * i], y = in[3 * i + 1], z = in[3 * i + 2];
  const float r = x * y + z;
  out[i] = r;
}

// == ties_away
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  out[i] = rint(x);
}

// == nan_is_kept
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[2 * i], y = in[2 * i + 1];
  out[i] = fmin(x, y);
}

// == zero_loses_its_sign
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  out[i] = -x;
}

// == overflows_on_the_way
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[2 * i], y = in[2 * i + 1];
  out[i] = hypot(x, y);
}

// == denormals_are_flushed
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  out[i] = fabs(x);
}

// == double_through_float
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
__kernel void transform(__global const double* in, __global double* out) {
  const size_t i = get_global_id(0);
  const double x = in[i];
  out[i] = sqrt(x);
}

// == third_lane
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float3 x = vload3(i, in);
  float3 r;
  r = floor(x);
  vstore3(r, i, out);
}

// == cross_is_reversed
__kernel void transform(__global const float4* in, __global float4* out) {
  const size_t i = get_global_id(0);
  const float4 x = in[2 * i], y = in[2 * i + 1];
  out[i] = cross(x, y);
}

// == sum_wraps
__kernel void transform(__global const uchar* in, __global uchar* out) {
  const size_t i = get_global_id(0);
  const uchar x = in[2 * i], y = in[2 * i + 1];
  out[i] = add_sat(x, y);
}

// == zero_has_no_zeros
__kernel void transform(__global const uint* in, __global uint* out) {
  const size_t i = get_global_id(0);
  const uint x = in[i];
  out[i] = clz(x);
}

// == rounding_mode
__kernel void transform(__global const float* in, __global int* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  out[i] = convert_int_rtn(x);
}

// == no_saturation
__kernel void transform(__global const int* in, __global uchar* out) {
  const size_t i = get_global_id(0);
  const int x = in[i];
  out[i] = convert_uchar_sat(x);
}

// == half_store_truncates
__kernel void transform(__global const float* in, __global half* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  vstore_half(x, i, out);
}

// == swizzle
__kernel void transform(__global const uint4* in, __global uint4* out) {
  const size_t i = get_global_id(0);
  const uint4 v = in[i];
  out[i] = (uint4)(v.odd, v.even);
}

// == atomic_gives_new_value
__kernel void transform(__global const uint* in, __global uint* out) {
  const size_t i = get_global_id(0);
  __global uint* p = &out[2 * i];
  *p = in[i];
  const uint r = atomic_inc(p);
  out[2 * i + 1] = r;
}

// == atomic_is_unsigned
__kernel void transform(__global const int* in, __global int* out) {
  __global int* p = &out[get_group_id(0)];
  atomic_min(p, in[get_global_id(0)]);
}

// == barrier_is_dropped
__kernel void transform(__global const int* in, __global int* out) {
  __local int tile[16];
  const size_t i = get_local_id(0);
  int x = in[get_global_id(0)];
  tile[i] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  x = tile[i % 4 * 4 + i / 4];
  out[get_global_id(0)] = x;
}

// == copy_is_short
__kernel void transform(__global const int* in, __global int* out) {
  __local int m[21];
  const size_t i = get_local_id(0);
  for (size_t k = i; k < 21; k += 16)
    m[k] = 0;
  barrier(CLK_LOCAL_MEM_FENCE);
  event_t copied = async_work_group_copy(m, in + 16 * get_group_id(0), 21, 0);
  wait_group_events(1, &copied);
  out[get_global_id(0)] = m[i] + m[i + 5];
}

// == continue_breaks
__kernel void transform(__global const int* in, __global int* out) {
  const size_t i = get_global_id(0);
  int sum = 0;
  for (int k = 0; k < 4; ++k) {
    if (in[4 * i + k] < 0) continue;
    sum += in[4 * i + k];
  }
  out[i] = sum;
}

// == image_channels
__kernel void transform(__global const float4* in, __write_only image2d_t out) {
  const int i = get_global_id(0);
  write_imagef(out, (int2)(i % 8, i / 8), in[i]);
}

// == printf_drops_padding
__kernel void transform(__global const int* in, __global int* out) {
  const size_t i = get_global_id(0);
  out[i] = in[i];
  if (i == 0) printf("frame %06d\n", in[i]);
}

// == refusal
__kernel void transform(__global const float* in, __global float* out) {
  const size_t i = get_global_id(0);
  const float x = in[i];
  out[i] = cbrt(x);
}

// == crash
__kernel void transform(__global const uint* in, __global uint* out) {
  const size_t i = get_global_id(0);
  const uint x = in[2 * i], y = in[2 * i + 1];
  out[i] = mul_hi(x, y);
}
