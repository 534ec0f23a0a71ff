// The statements of kernels with barriers. Each group has n work-items, and $G is n as a constant. Work-item i of a
// group starts with x, and what it leaves in x goes to out[place]. Square groups have the side `side`.
// clang-format off

// == least_and_greatest
__local uint least[$G], greatest[$G];
uint low = 0xFFFFFFFF, high = 0;
for (uint k = i; k < count; k += n) low = min(low, (uint)in[k]), high = max(high, (uint)in[k]);
least[i] = low, greatest[i] = high;
barrier(CLK_LOCAL_MEM_FENCE);
for (uint stride = 1; stride < n; stride *= 2) {
  if (i % (2 * stride) == 0) {
    least[i] = min(least[i], least[i + stride]);
    greatest[i] = max(greatest[i], greatest[i + stride]);
  }
  barrier(CLK_LOCAL_MEM_FENCE);
}
x = i % 2 == 0 ? least[0] : greatest[0];

// == tree_sum
__local uint sums[$G];
sums[i] = x;
for (uint stride = n / 2; stride > 0; stride /= 2) {
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i < stride) sums[i] += sums[i + stride];
}
barrier(CLK_LOCAL_MEM_FENCE);
x = sums[0] - x;

// == scan_by_doubling
__local uint sums[$G];
for (uint distance = 1; distance < n; distance *= 2) {
  sums[i] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i >= distance) x += sums[i - distance];
  barrier(CLK_LOCAL_MEM_FENCE);
}

// == scan_by_tree
__local uint sums[$G];
sums[i] = x;
for (uint stride = 1; stride < n; stride *= 2) {
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint right = 2 * stride * (i + 1) - 1;
  if (right < n) sums[right] += sums[right - stride];
}
if (i == 0) sums[n - 1] = 0;
for (uint stride = n / 2; stride > 0; stride /= 2) {
  barrier(CLK_LOCAL_MEM_FENCE);
  const uint right = 2 * stride * (i + 1) - 1;
  if (right >= n) continue;
  const uint left = sums[right - stride];
  sums[right - stride] = sums[right];
  sums[right] += left;
}
barrier(CLK_LOCAL_MEM_FENCE);
x += sums[i];

// == bitonic_sort
__local uint keys[$G];
keys[i] = x;
barrier(CLK_LOCAL_MEM_FENCE);
for (uint run = 2; run <= n; run *= 2) {
  for (uint gap = run / 2; gap > 0; gap /= 2) {
    const uint other = i ^ gap;
    if (other > i) {
      const uint a = keys[i], b = keys[other];
      if ((i & run) == 0 ? a > b : a < b) keys[i] = b, keys[other] = a;
    }
    barrier(CLK_LOCAL_MEM_FENCE);
  }
}
x = keys[i];

// == sort_until_settled
// Each run of eight is sorted by exchanges of neighbours, for as long as any work-item makes one.
__local uint keys[$G], moves[$G];
keys[i] = x;
for (uint round = 0, quiet = 0;; ++round) {
  barrier(CLK_LOCAL_MEM_FENCE);
  const bool swaps = i % 2 == round % 2 && i % 8 != 7 && keys[i] > keys[i + 1];
  if (swaps) x = keys[i], keys[i] = keys[i + 1], keys[i + 1] = x;
  moves[i] = swaps;
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 0) {
    for (uint k = 1; k < n; ++k) moves[0] |= moves[k];
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  quiet = moves[0] ? 0 : quiet + 1;
  if (quiet == 2) break;
}
x = keys[i];

// == transpose
__local uint tile[$G + 32];
tile[get_local_id(1) * (side + 1) + get_local_id(0)] = x;
barrier(CLK_LOCAL_MEM_FENCE);
x = tile[get_local_id(0) * (side + 1) + get_local_id(1)];

// == matrix_power
__local uint matrix[$G];
for (uint round = 0; round < count % 7; ++round) {
  matrix[i] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  x = 1;
  for (uint k = 0; k < side; ++k) x += matrix[get_local_id(1) * side + k] * matrix[k * side + get_local_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
}

// == stencil
__local uint rows[2][$G + 2];
if (i < 4) rows[i / 2][i % 2 * (n + 1)] = 0;
rows[0][i + 1] = x;
for (uint round = 0; round < count % 7; ++round) {
  barrier(CLK_LOCAL_MEM_FENCE);
  x = rows[round % 2][i] + 2 * rows[round % 2][i + 1] + 3 * rows[round % 2][i + 2];
  rows[1 - round % 2][i + 1] = x;
}

// == uniform_branches
__local uint cells[$G];
if (group == 0) {
  cells[i] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  x = cells[n - 1 - i];
} else {
  for (uint round = 0; round < 3; ++round) {
    if (round == group) continue;
    cells[(i + 1) % n] = x + round;
    barrier(CLK_LOCAL_MEM_FENCE);
    x = cells[i];
    barrier(CLK_LOCAL_MEM_FENCE);
  }
  if (group == 2) {
    out[place] = ~x;
    return;
  }
}

// == divergence_between
__local uint cells[$G];
uint kept[4] = {x, x + 1, x + 2, x + 3};
for (uint round = 0; round < count % 7; ++round) {
  for (uint turn = x % 4; turn > 0; --turn) kept[turn] += kept[turn - 1];
  switch (i % 3) {
    case 0: cells[i] = kept[x % 4]; break;
    case 1: cells[i] = x >> 3; break;
    default: cells[i] = kept[3] ^ round;
  }
  barrier(CLK_LOCAL_MEM_FENCE);
  if (x & 16) x += cells[(i + 37) % n];
  else x = cells[n - 1 - i];
  barrier(CLK_LOCAL_MEM_FENCE);
}
x ^= kept[2];

// == through_global_memory
for (uint round = 0; round < count % 7; ++round) {
  out[place] = x;
  barrier(CLK_GLOBAL_MEM_FENCE);
  x += (uint)out[group * n + n - 1 - i] / 2;
  barrier(CLK_GLOBAL_MEM_FENCE);
}

// == in_a_function
__local uint cells[$G];
x = pass_on(cells, i, n, x) + 1;
if (count > 0) x = pass_on(cells, i, n, x) * 3;

// == branch_ends_round
__local uint cells[$G];
cells[i] = x;
for (uint stride = 1; stride < n; stride *= 2) {
  barrier(CLK_LOCAL_MEM_FENCE);
  if (i == 2 * stride) cells[i] = 0;
}
x = cells[i];

// == switch_falls_through
switch (count & 3) {
  case 0: barrier(CLK_LOCAL_MEM_FENCE);
  case 1: break;
  default: x = i;
}

// == pass_on
FUNCTION uint pass_on($L uint* cells, uint i, uint n, uint x) {
  cells[(i + 1) % n] = x;
  barrier(CLK_LOCAL_MEM_FENCE);
  x = cells[i];
  barrier(CLK_LOCAL_MEM_FENCE);
  return x;
}
