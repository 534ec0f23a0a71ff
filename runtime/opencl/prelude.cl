// The portable subset in OpenCL C. The CUDA prelude defines the same names.
#define GA_OPENCL 1

#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif

#define GA_KERNEL __kernel
#define GA_GROUP_SIZE(size) __attribute__((reqd_work_group_size(size, 1, 1)))
#define GA_FUNCTION static inline __attribute__((always_inline))
#define GA_GLOBAL __global
#define GA_CONSTANT __constant
#define GA_CONSTANT_DATA __constant
#define GA_LOCAL __local
#define GA_SHARED __local
#define GA_DYNAMIC_SHARED(type, name) __local type* name

#define ga_global_id(axis) ((long)get_global_id(axis))
#define ga_global_size(axis) ((long)get_global_size(axis))
#define ga_group_id(axis) ((long)get_group_id(axis))
#define ga_local_id(axis) ((int)get_local_id(axis))
#define ga_local_size(axis) ((int)get_local_size(axis))
#define ga_barrier() barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define ga_local_barrier() barrier(CLK_LOCAL_MEM_FENCE)
#define ga_atomic_add(pointer, value) atomic_add(pointer, value)
#define ga_local_address(pointer) ((uint)(size_t)(pointer))

GA_FUNCTION float ga_from_half(ushort bits) {
  return vload_half(0, (const __private half*)&bits);
}

GA_FUNCTION ushort ga_to_half(float value) {
  ushort bits;
  vstore_half_rte(value, 0, (__private half*)&bits);
  return bits;
}

#define GA_TEXTURE_LINEAR(name) __read_only image1d_buffer_t name
#define GA_TEXTURE_2D(name) __read_only image2d_t name, sampler_t name##_sampler
#define GA_TEXTURE_3D(name) __read_only image3d_t name, sampler_t name##_sampler

#define ga_read_float4 read_imagef
#define ga_read_int4 read_imagei
#define ga_read_uint4 read_imageui
#define ga_fetch(type, texture, index) ga_read_##type(texture, (int)(index))
#define ga_sample_2d(type, texture, x, y) ga_read_##type(texture, texture##_sampler, (float2)(x, y))
#define ga_sample_3d(type, texture, x, y, z) ga_read_##type(texture, texture##_sampler, (float4)(x, y, z, 0))
#define ga_texel_to_double(texel) as_double((texel).xy)
