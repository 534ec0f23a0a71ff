// Small kernels for the cases about CUDA's calls.

__device__ int launches = 40;
__constant__ int factors[2] = {1, 1};

extern "C" __global__ void step_up(int* items, int amount) {
  items[threadIdx.x] = 3 * items[threadIdx.x] + amount;
}

extern "C" __global__ void use_globals(int* out) {
  *out = ++launches * factors[1];
}

// Each block waits until all have written, and then adds up what they wrote. That ends only if all run at once.
extern "C" __global__ void meet(volatile int* marks, int* sums, unsigned* arrived) {
  if (threadIdx.x != 0) return;
  marks[blockIdx.x] = blockIdx.x;
  __threadfence();
  atomicAdd(arrived, 1);
  while (atomicAdd(arrived, 0) < gridDim.x) {
  }
  __threadfence();
  int sum = 0;
  for (int block = 0; block < gridDim.x; ++block)
    sum += marks[block];
  sums[blockIdx.x] = sum;
}

extern "C" __global__ void rank_in_cluster(int* out) {
#if __CUDA_ARCH__ >= 900
  unsigned rank, size;
  asm("mov.u32 %0, %%cluster_ctarank;" : "=r"(rank));
  asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(size));
  out[blockIdx.x] = 10 * size + rank;
#endif
}

// The items pass through the very end of the launch's shared memory.
extern "C" __global__ void through_shared(int* items, int words) {
  extern __shared__ int shared[];
  shared[words - 1 - threadIdx.x] = items[threadIdx.x];
  __syncthreads();
  items[blockDim.x - 1 - threadIdx.x] = 3 * shared[words - blockDim.x + threadIdx.x] + 1;
}

// In the next three, a block has the width and height of the array, and there is one block for each layer.
extern "C" __global__ void read_layers(float* out, cudaTextureObject_t texture) {
  out[(blockIdx.x * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x] =
      tex2DLayered<float>(texture, threadIdx.x + 0.5f, threadIdx.y + 0.5f, blockIdx.x);
}

extern "C" __global__ void double_layers(cudaSurfaceObject_t surface) {
  const float texel = surf2DLayeredread<float>(surface, 4 * threadIdx.x, threadIdx.y, blockIdx.x);
  surf2DLayeredwrite(2 * texel, surface, 4 * threadIdx.x, threadIdx.y, blockIdx.x);
}

extern "C" __global__ void read_level(float* out, cudaTextureObject_t texture, float level) {
  out[threadIdx.y * blockDim.x + threadIdx.x] =
      tex2DLod<float>(texture, (threadIdx.x + 0.5f) / blockDim.x, (threadIdx.y + 0.5f) / blockDim.y, level);
}

extern "C" __global__ void trap() {
  __trap();
}
