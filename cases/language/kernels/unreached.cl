// Statements that a compiler must get through, and that never run: many would not end, or are undefined if they do.
// They have a `ulong x`, and the buffers `in` and `out`.
// clang-format off

// == endless_loop
for (uint k = 0;; ++k) *(volatile __global ulong*)out = k;

// == endless_inner_loop
for (ulong k = 0; k < x; ++k) {
  out[k] = k;
  if (in[k] == 7) { again: *(volatile __global ulong*)out = 1; goto again; }
}

// == division_by_zero
const int zero = 0, least = -2147483647 - 1;
out[1] = x % 2 ? (int)x / zero : x % 3 ? least / (zero - 1) : (long)x % zero;

// == index_outside
uint few[3] = {1, 2, 3}, far = 1000000;
few[far] = (uint)x;
out[1] = few[x] + few[(int)far - 1000001] + in[(ulong)1 << 40];

// == unset_variables
uint unset, unset_too[8];
if (x % 2) unset = 1;
for (uint k = unset; k < x; ++k) out[k] = unset_too[k % 8] ? unset : unset_too[unset];

// == null_pointer
__global ulong* nowhere = 0;
out[1] = *(x % 2 ? nowhere : out) + nowhere[x];
if (x % 3) *nowhere = x;

// == pointers_from_numbers
__global ulong* made = (__global ulong*)(size_t)x;
__global ulong* __global* stored = (__global ulong* __global*)out;
stored[1] = made + *stored[2];
out[3] = (size_t)&made ^ (made - stored[x]);

// == values_out_of_range
const float huge = 3e38f * 10;
const uint far = 200;
out[1] = (uint)huge + (long)(huge - huge) + (uchar)-huge + (x << far) + ((int)x >> (0 - far));

// == odd_switches
switch (x) {}
switch (x) { default: out[1] = 1; }
switch (x) { case 0x100000000UL: out[2] = 2; case 0xffffffffffffffffUL: break; case 0: out[3] = 3; }
switch ((uchar)x) { out[4] = 4; case 255: return; }

// == volatile_aggregates
typedef struct __attribute__((packed)) { uchar tag; ulong wide; short parts[3]; } Packed;
volatile __global Packed* stored = (volatile __global Packed*)out;
volatile struct { bool flags[5]; union { float real; uchar bytes[4]; } either[2]; } own = {{true}};
own.either[x % 2].bytes[x % 4] = stored[x].tag;
own.flags[x % 5] = own.either[1].real > 0;
stored[1].parts[x % 3] = own.flags[x / 5];
stored[2].wide = stored[3].wide;

// == struct_copies
typedef struct { ulong words[6]; uchar last; } Record;
Record own = ((const __global Record*)in)[x], zeros = {{0}};
own.words[x] = 1;
((__global Record*)out)[1] = x % 2 ? own : zeros;

// == loops_of_no_rounds
for (ulong k = x; k < x; ++k) out[k] = 1;
for (uchar k = 0; k < 300 + x % 2; ++k) *(volatile __global ulong*)out = k;
do { if (x) continue; break; } while (0);
