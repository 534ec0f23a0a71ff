// The portable subset in CUDA C++. The OpenCL prelude defines the same names.
#define GA_CUDA 1

typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

// The runtime knows these two when it reads a kernel's signature.
template <class T>
struct GaShared {
  uint offset;
  __device__ operator T*() const {
    extern __shared__ __align__(16) char ga_dynamic_shared[];
    return (T*)(ga_dynamic_shared + offset);
  }
};

template <int dimensions>
struct GaTexture {
  cudaTextureObject_t object;
};

#define GA_KERNEL extern "C" __global__
#define GA_GROUP_SIZE(size) __launch_bounds__(size)
#define GA_FUNCTION static __device__ __forceinline__
#define GA_GLOBAL
#define GA_CONSTANT const
#define GA_CONSTANT_DATA __constant__
#define GA_LOCAL
#define GA_SHARED __shared__
#define GA_DYNAMIC_SHARED(type, name) GaShared<type> name

#define GA_ALONG(vector, axis) ((axis) == 0 ? vector.x : (axis) == 1 ? vector.y : vector.z)
#define ga_global_id(axis) (ga_group_id(axis) * ga_local_size(axis) + ga_local_id(axis))
#define ga_global_size(axis) ((long)GA_ALONG(gridDim, axis) * ga_local_size(axis))
#define ga_group_id(axis) ((long)GA_ALONG(blockIdx, axis))
#define ga_local_id(axis) ((int)GA_ALONG(threadIdx, axis))
#define ga_local_size(axis) ((int)GA_ALONG(blockDim, axis))
#define ga_barrier() __syncthreads()
#define ga_local_barrier() __syncthreads()
#define ga_atomic_add(pointer, value) atomicAdd(pointer, value)
#define ga_local_address(pointer) ((uint)__cvta_generic_to_shared(pointer))

GA_FUNCTION float ga_from_half(ushort bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

GA_FUNCTION ushort ga_to_half(float value) {
  ushort bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

#define GA_TEXTURE_LINEAR(name) GaTexture<1> name
#define GA_TEXTURE_2D(name) GaTexture<2> name
#define GA_TEXTURE_3D(name) GaTexture<3> name

#define ga_fetch(type, texture, index) tex1Dfetch<type>((texture).object, (int)(index))
#define ga_sample_2d(type, texture, x, y) tex2D<type>((texture).object, x, y)
#define ga_sample_3d(type, texture, x, y, z) tex3D<type>((texture).object, x, y, z)
#define ga_texel_to_double(texel) __hiloint2double((int)(texel).y, (int)(texel).x)
