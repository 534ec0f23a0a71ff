// Generated programs that some compiler got wrong, as they were reduced. Each is defined for all inputs, and shares no
// memory between work-items, so the host can run the same text. Such bugs often vanish if the code is tidied.
// The number is the size of a group.
// clang-format off

// == negation_of_short
KERNEL(negation_of_short, 32) {
  const signed char a = (signed char)in[7 * id];
  const int d = (int)in[7 * id + 3];
  out[8 * id] = (short)(0 - (uint)(short)((uint)(short)a + (uint)(short)d));
}

// == rotation_by_truth
KERNEL(rotation_by_truth, 32) {
  const uint a = (uint)in[7 * id], b = (uint)in[7 * id + 1];
  const int truth = (int)a < (int)b;
  out[8 * id] = (float)(short)b + 0.5f < (float)(short)(0xffc00000u << truth | 0xffc00000u >> (32 - truth) % 32);
}

// == saturated_sum_in_loop
KERNEL(saturated_sum_in_loop, 32) {
  const int a = (int)in[7 * id];
  const uint b = (uint)in[7 * id + 1];
  for (uint i = 0; i < (ulong)a; ++i) {
    if ((int)(b + i < b ? ~(ulong)0 : b + i)) return;
  }
  out[8 * id] = (uint)in[7 * id + 5];
}

// == clamp_at_its_limit
KERNEL(clamp_at_its_limit, 32) {
  int b = (int)in[7 * id + 1];
  b = b < 0 ? 0 : b > 127 ? 127 : b;
  if (b != 127) out[8 * id] = b;
}

// == bytes_as_arguments
FUNCTION __attribute__((noinline)) signed char is_above(signed char x, signed char y) {
  return (signed char)((uint)(ushort)y < (uint)x);
}
KERNEL(bytes_as_arguments, 32) {
  out[8 * id] = is_above((signed char)in[7 * id], (signed char)in[7 * id + 2]);
}

// == sign_of_widened
KERNEL(sign_of_widened, 32) {
  out[8 * id] = (long)(int)in[7 * id] < 0;
}

// == select_of_bytes
KERNEL(select_of_bytes, 32) {
  const int a = (int)in[7 * id], b = (int)in[7 * id + 1];
  out[8 * id] = (signed char)((signed char)b != 0 ? (signed char)11 : (signed char)a);
}

// == bound_set_in_loop
KERNEL(bound_set_in_loop, 32) {
  uint c = (uint)in[7 * id + 2] & 1, e, i = 0;
  const uint d = (uint)in[7 * id + 3];
  do {
    e = 0x62081ae8u;
    if (c) e = d;
    else c = 0xffffffffu;
  } while (++i < (e & 7u));
  out[8 * id] = e;
}

// == max_of_short_product
KERNEL(max_of_short_product, 32) {
  const short a = (short)in[7 * id];
  out[8 * id] = (short)max(a, max((short)-1, (short)(int)((ulong)461 * (ulong)(int)a >> 32)));
}

// == index_by_comparison
KERNEL(index_by_comparison, 32) {
  const uint a = (uint)in[7 * id];
  int p[4] = {(int)in[7 * id + 6], (int)in[7 * id], (int)in[7 * id + 1], (int)in[7 * id + 2]};
  p[(uint)(1 < p[min(0xfffffc00u, 3u)])] = (int)a;
  out[8 * id + 3] = p[0];
}

// == private_array_is_own
KERNEL(private_array_is_own, 256) {
  uint a = (uint)in[7 * id];
  const int b = (int)in[7 * id + 1], c = (int)in[7 * id + 2];
  int p[4] = {(int)in[7 * id + 6], (int)in[7 * id], b, c};
  a = (uint)p[min(a, 3u)];
  p[2] = (int)((uint)min(b, 0) + (uint)min((int)(0xff000000u + (uint)b), c));
  out[8 * id] = (uint)((ulong)(uint)((short)c - (short)p[min(a, 3u)]) * (ulong)(uint)b >> 32);
}

// == float_of_short
KERNEL(float_of_short, 32) {
  const int a = (int)fmin(32768.0f, -(float)(short)in[7 * id + 2]);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[8 * id + 3] = a;
}

// == barriers_in_switch
KERNEL(barriers_in_switch, 2) {
  uint u = 0;
  for (uint i = 0; i < 4u; ++i) {
    switch (i & 3) {
      case 0: barrier(CLK_LOCAL_MEM_FENCE); break;
      case 1: out[8 * id] = 0u; break;
      default: barrier(CLK_LOCAL_MEM_FENCE); u = 1u;
    }
  }
  out[8 * id + 2] = u;
}

// == switch_on_carried_value
KERNEL(switch_on_carried_value, 2) {
  uint u = 0;
  for (uint i = 0; i < 6u; ++i) {
    switch (u & 3) {
      case 0: barrier(CLK_LOCAL_MEM_FENCE); barrier(CLK_LOCAL_MEM_FENCE); u = (uint)in[0]; break;
      case 1: u = (uint)in[0]; break;
      default: break;
    }
  }
  out[8 * id] = u;
}

// == branch_after_barrier
KERNEL(branch_after_barrier, 2) {
  const int b = (int)in[7 * id + 1];
  if ((uint)in[0] != 0x12345u) {
    barrier(CLK_LOCAL_MEM_FENCE);
    if (id % 2) out[8 * id] = b;
  }
  if (((uint)in[7 * id + 2] & 3) == 1) out[8 * id] = b;
}

// == loop_in_uneven_loop
KERNEL(loop_in_uneven_loop, 16) {
  const int c = (int)in[7 * id + 2];
  const uint b = (uint)in[7 * id + 1];
  uint i = 0;
  do {
    for (uint j = 0; j < 7u; ++j) out[8 * id] = max(c, (int)i);
  } while (++i < min(b, 7u));
}

// == least_of_bytes
KERNEL(least_of_bytes, 32) {
  const signed char a = (signed char)in[7 * id];
  out[8 * id] = (int)(signed char)((signed char)-2 < a ? (signed char)-2 : a) < 0;
}
