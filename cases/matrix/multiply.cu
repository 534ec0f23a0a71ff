// A product on a matrix unit, after the definitions of its instruction. The host has put each thread's elements into
// its words, and the words of the LANES threads lie side by side.

template <class Type, int count, int words>
struct Fragments {
  Type of[count][words];

  __device__ explicit Fragments(const Type* from) {
#pragma unroll
    for (int word = 0; word < count * words; ++word)
      of[word / words][word % words] = from[word * LANES + threadIdx.x % LANES];
  }
};

typedef Fragments<Word, STEPS_OF_SUM, A_WORDS> Left;
typedef Fragments<Sum, CHAINS, SUMS> Sums;

#if LANES == 32
typedef Fragments<Word, STEPS_OF_SUM * CHAINS, B_WORDS> Right;

__device__ __forceinline__ void begin(Sums&) {}
__device__ __forceinline__ void complete(Sums&) {}
#else
// The descriptors of matrices in shared memory, without swizzling. All their fields count units of 16 bytes: the
// address, then from one core matrix to the next along k, and then along n.
struct Right {
  unsigned long long of[STEPS_OF_SUM * CHAINS][1];

  __device__ explicit Right(const Word* from) {
    __shared__ __align__(128) Word cores[STEPS_OF_SUM * CHAINS * B_WORDS];
    for (int word = threadIdx.x; word < STEPS_OF_SUM * CHAINS * B_WORDS; word += blockDim.x)
      cores[word] = from[word];
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
#pragma unroll
    for (int matrix = 0; matrix < STEPS_OF_SUM * CHAINS; ++matrix)
      of[matrix][0] = (__cvta_generic_to_shared(cores + matrix * B_WORDS) & 0x3FFFF) >> 4 | 8ull << 16 | 16ull << 32;
  }
};

// The compiler must not move a use of the sums to where the unit has them.
__device__ __forceinline__ void pin(Sums& sums) {
#pragma unroll
  for (int word = 0; word < CHAINS * SUMS; ++word)
    asm volatile("" : SUM(sums.of[word / SUMS][word % SUMS])::"memory");
}

__device__ __forceinline__ void begin(Sums& sums) {
  pin(sums);
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

__device__ __forceinline__ void complete(Sums& sums) {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
  pin(sums);
}
#endif

// It must stand between `begin` and `complete`.
__device__ __forceinline__ void add_product(Sums& sums, const Left& left, const Right& right) {
#pragma unroll
  for (int matrix = 0; matrix < STEPS_OF_SUM * CHAINS; ++matrix)
    MULTIPLY(sums.of[matrix % CHAINS], left.of[matrix / CHAINS], right.of[matrix]);
}
