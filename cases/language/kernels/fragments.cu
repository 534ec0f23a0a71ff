
extern "C" __global__ void multiply(Sum* d, const Word* a, const Word* b, const Sum* c) {
  const Left left(a);
  const Right right(b);
  Sums sums(c);
  begin(sums);
  add_product(sums, left, right);
  complete(sums);
#pragma unroll
  for (int word = 0; word < SUMS; ++word)
    d[word * LANES + threadIdx.x] = sums.of[0][word];
}
