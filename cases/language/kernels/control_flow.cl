// Functions whose behaviour is defined for all inputs, in what OpenCL C, CUDA C++ and the host's C++ share. The host's
// compiler gives the reference.
// clang-format off

// == min_of_negation
FUNCTION uint min_of_negation(uint x, uint y, uint z) {
  return (uint)min((int)x, min((int)y, (int)(0u - z)));
}

// == max_of_negation
FUNCTION uint max_of_negation(uint x, uint y, uint z) {
  return (uint)max((int)x, max((int)y, (int)(0u - z)));
}

// == min_of_negation_in_loop
FUNCTION uint min_of_negation_in_loop(uint x, uint y, uint z) {
  for (int round = 0; round < 2; ++round) {
    x = (uint)min((int)x, (int)(0u - y));
    y = z;
  }
  return x;
}

// == abs_at_the_edge
FUNCTION uint abs_at_the_edge(uint x, uint y, uint z) {
  return (int)((int)x < 0 ? 0u - x : x) < 0 ? y : z;
}

// == min_and_max_of_three
FUNCTION uint min_and_max_of_three(uint x, uint y, uint z) {
  return (uint)max((int)x, max((int)y, (int)z)) ^ min(x + y, z) ^ (uint)max(min((int)x, (int)(y + z)), 0);
}

// == saturation
FUNCTION uint saturation(uint x, uint y, uint z) {
  const uint sum = x + y < x ? 0xFFFFFFFFu : x + y;
  const uint difference = y > z ? y - z : 0u;
  const int narrow = (int)z < -128 ? -128 : (int)z > 127 ? 127 : (int)z;
  return sum ^ difference * 3u ^ (uint)narrow;
}

// == rotates_and_bytes
FUNCTION uint rotates_and_bytes(uint x, uint y, uint z) {
  const uint rotated = x << (y & 31u) | x >> (-y & 31u);
  const uint swapped = z >> 24 | (z >> 8 & 0xFF00u) | (z << 8 & 0xFF0000u) | z << 24;
  return rotated + swapped + ((x & ~0xFF0u) | (y << 4 & 0xFF0u)) + (uint)((int)(z << 5) >> 20);
}

// == carries
FUNCTION uint carries(uint x, uint y, uint z) {
  const uint low = x + y;
  const uint high = z + (low < x) - (y < z);
  return high ^ (uint)(((ulong)x * y + z) >> 32) ^ (uint)((long)(int)x * (int)z >> 33);
}

// == narrowing
FUNCTION uint narrowing(uint x, uint y, uint z) {
  const uchar a = (uchar)x;
  const short b = (short)y;
  const signed char c = (signed char)(z >> 8);
  return (uint)(a * b + c) + (uint)(ushort)(b - a) + (a > c) + (uint)(b >> (a & 15));
}

// == nested_loops
FUNCTION uint nested_loops(uint x, uint y, uint z) {
  for (uint outer = 0; outer < (y & 7u); ++outer) {
    if ((x >> outer & 3u) == 0) continue;
    for (uint inner = outer; inner < 9; inner += 2) {
      if ((z >> inner & 7u) == 5) break;
      if ((x & 63u) == inner) return outer;
      x = x * 5u + inner;
    }
    do z = z / 3u + 1u;
    while (z % 4u == 0);
  }
  return x ^ z;
}

// == loop_bounds
FUNCTION uint loop_bounds(uint x, uint y, uint z) {
  for (uchar k = (uchar)x; k != (uchar)(x + (y & 15u)); ++k) z += k;
  for (int k = (int)(y & 15u) - 8; k >= -5; k -= 3) z = z * 3u + (uint)k;
  while (x > 9) x /= 10u, ++z;
  return z;
}

// == switches
FUNCTION uint switches(uint x, uint y, uint z) {
  for (uint round = 0; round < 3; ++round, x >>= 3) {
    switch (x & 7u) {
      case 0: y += z; break;
      case 1: y ^= 0x55u;  // Falls through.
      case 2: z -= y; break;
      case 5: continue;
      case 7: return y;
      default: y = z >> 1;
    }
    ++z;
  }
  return y + z;
}

// == short_circuits
FUNCTION uint short_circuits(uint x, uint y, uint z) {
  const bool first = (x & 1u) && ++y > 5u;
  const bool second = (x & 2u) || (z += y) < y;
  if (y != 0 && x / y > 2u) goto done;
  z = first ? z + 1u : second ? y : ~z;
done:
  return z + y;
}

// == ways_out
FUNCTION uint ways_out(uint x, uint y, uint z) {
  uint sum = 0, row = 0, column = 0;
  for (row = 0; row < x % 8u; ++row) {
    for (column = 0; column < y % 8u; ++column) {
      if (row * 8u + column >= z % 128u) goto outside;
      if ((x >> column & 7u) == 0) goto next_row;
      if (sum % 61u == 60u) return ~sum;
      sum = sum * 3u + (y >> row);
    }
    sum ^= z;
  next_row:;
  }
  return sum;
outside:
  return sum + row * 256u + column;
}

// == private_array
FUNCTION uint private_array(uint x, uint y, uint z) {
  uint cells[3][5] = {{1, 2}, {x}};
  for (uint k = 0; k < 6; ++k) cells[(x >> k) % 3u][(y >> k) % 5u] += z + k;
  const uint* row = cells[z % 3u];
  return row[x % 5u] + cells[1][0] * cells[y % 3u][4];
}

// == aliasing
FUNCTION uint aliasing(uint x, uint y, uint z) {
  uint* first = x & 1u ? &y : &z;
  uint* second = x & 2u ? &y : &z;
  *first += 7u;
  *second *= 3u;
  ((uchar*)first)[x >> 2 & 3u] ^= 0x81;
  return *first - y + 2u * z;
}

// == structs
struct Inner { short a; uint b[2]; };
struct Outer { ulong wide; struct Inner inner; uchar tag; };
FUNCTION struct Outer changed(struct Outer given, uint by) {
  given.inner.b[by & 1u] += by;
  given.tag ^= 0x80;
  return given;
}
FUNCTION uint structs(uint x, uint y, uint z) {
  struct Outer pair[2] = {{(ulong)x << 20, {(short)y, {y, z}}, (uchar)z}, {5, {-3, {x, 1}}, 9}};
  const struct Outer copy = changed(pair[x & 1u], y);
  pair[z & 1u].inner = copy.inner;
  return (uint)(copy.wide >> 25) + copy.tag + (uint)pair[0].inner.a + pair[1].inner.b[0] + pair[x & 1u].inner.b[1] + (uint)sizeof(copy);
}
