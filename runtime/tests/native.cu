// CUDA C++ as people write it, for the tests of reading signatures.

struct Point {
  float x, y;
};

__constant__ char table[1];

/* extern "C" __global__ void plain(int decoy, int decoy2, int decoy3); */
extern "C" __global__ void plain(const float* __restrict__ input,  // Only read.
                                 unsigned long long count, Point point) {}

namespace inner {
__global__ void mangled(double* values, float3 shift, cudaTextureObject_t texture) {}
}  // namespace inner

template <class T>
__global__ void generic(T* items) {}
template __global__ void generic<short>(short*);
