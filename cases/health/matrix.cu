// The load on a matrix unit, after health.cl and multiply.cu. Each round adds a product and takes it away again, so
// the sums stay exact and one wrong step shows at the end. The last product stays, so that a steady fault, which
// would cancel, shows too.

extern "C" __global__ void __launch_bounds__(256) load_units(const Word* a, const Word* minus_a, const Word* b,
                                                             const Sum* c, const Sum* d, int rounds, Tally* tally) {
  const Left plus(a);
  const Left minus(minus_a);
  const Right right(b);
  Sums sums(c);
#pragma unroll 1
  for (int round = 0; round < rounds; ++round) {
    begin(sums);
    add_product(sums, plus, right);
    add_product(sums, minus, right);
    complete(sums);
  }
  begin(sums);
  add_product(sums, plus, right);
  complete(sums);
  int differs = 0;
#pragma unroll
  for (int word = 0; word < CHAINS * SUMS; ++word)
    differs |= sums.of[word / SUMS][word % SUMS] != d[word * LANES + threadIdx.x % LANES];
  end_arithmetic(tally, differs);
}
