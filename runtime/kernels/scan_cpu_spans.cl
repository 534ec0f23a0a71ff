// What the CPU paths share, in OpenCL C: one work-item folds or scans a span of consecutive items.
//
// For numbers the host defines GaVector, 16 of GaValue, and GA_TO_VECTOR. An operator is applied lane by lane,
// which keeps its scalar meaning, unless the host knows it to mean the same on vectors: GA_VECTOR_OPERATOR.

// An output that is too large to stay in the cache goes around it, which saves reading each line before it is written.
#define GA_STREAMED_BYTES (32 << 20)
#ifdef __x86_64__
#define GA_STREAM(lanes, to) __builtin_nontemporal_store(lanes, to)
#define ga_end_streaming() __builtin_ia32_sfence()
#else
#define GA_STREAM(lanes, to) (*(to) = (lanes))
#define ga_end_streaming()
#endif

#ifdef GA_TO_VECTOR
#define GA_LANE(lane) ga_apply(a.s##lane, b.s##lane)

GA_FUNCTION GaVector ga_apply_lanes(GaVector a, GaVector b) {
#ifdef GA_VECTOR_OPERATOR
  return a GA_VECTOR_OPERATOR b;
#else
  return (GaVector)(GA_LANE(0), GA_LANE(1), GA_LANE(2), GA_LANE(3), GA_LANE(4), GA_LANE(5), GA_LANE(6), GA_LANE(7),
                    GA_LANE(8), GA_LANE(9), GA_LANE(a), GA_LANE(b), GA_LANE(c), GA_LANE(d), GA_LANE(e), GA_LANE(f));
#endif
}

// The processor's own prefetcher stops at each page. A prefetch past the end is harmless.
#if defined(__x86_64__) || defined(__aarch64__)
#define GA_PREFETCH(pointer, writes) __builtin_prefetch((const char*)((size_t)(pointer) + 1024), writes)
#else
#define GA_PREFETCH(pointer, writes)
#endif

// Packed, so that it needs no alignment. Unlike vload16, it always moves as one vector.
typedef struct __attribute__((packed)) {
  GaInputVector lanes;
} GaInputLanes;

GA_FUNCTION GaVector ga_load_lanes(GaScan scan, long index) {
  return GA_TO_VECTOR(((GA_GLOBAL const GaInputLanes*)(scan.in + index * sizeof(GaInput)))->lanes);
}

// Combines neighbours, so that 32 consecutive items become 16.
GA_FUNCTION GaVector ga_pair_up(GaVector low, GaVector high) {
  return ga_apply_lanes((GaVector)(low.even, high.even), (GaVector)(low.odd, high.odd));
}

GA_FUNCTION GaVector ga_pair_up_64(GaScan scan, long index) {
  return ga_pair_up(ga_pair_up(ga_load_lanes(scan, index), ga_load_lanes(scan, index + 16)),
                    ga_pair_up(ga_load_lanes(scan, index + 32), ga_load_lanes(scan, index + 48)));
}

// Each step joins blocks of twice the width: the upper half takes in the last lane of the lower.
GA_FUNCTION GaVector ga_scan_lanes(GaVector v) {
  v.odd = ga_apply_lanes(v.s0022446688aaccee, v).odd;
  v.s2367abef = ga_apply_lanes(v.s111155559999dddd, v).s2367abef;
  v.s4567cdef = ga_apply_lanes(v.s33333333bbbbbbbb, v).s4567cdef;
  v.hi = ga_apply_lanes((GaVector)(v.s7), v).hi;
  return v;
}

// Gives the results of 16 items, and takes them into the carry, which is in every lane.
GA_FUNCTION GaVector ga_advance_lanes(GaScan scan, long index, GaVector* carry) {
  GA_PREFETCH(scan.in + index * sizeof(GaInput), 0);
  const GaVector after = ga_apply_lanes(*carry, ga_scan_lanes(ga_load_lanes(scan, index)));
  GaVector shifted = after.s00123456789abcde;
  shifted.s0 = (*carry).s0;
  *carry = (GaVector)(after.sf);
  return scan.mode & GA_FROM_IDENTITY ? shifted : after;
}

GA_FUNCTION bool ga_reads_lanes(GaScan scan) {
#if !GA_PLAIN
  if (scan.mode & GA_READS_ITEMS) return false;
#endif
  return scan.in_stride == sizeof(GaInput);
}
#endif

GA_FUNCTION bool ga_streams(GaScan scan, long items) {
  return scan.in != scan.out && items * sizeof(GaValue) >= GA_STREAMED_BYTES;
}

GA_FUNCTION GaItem ga_fold_span(GaScan scan, long index, long end) {
  GaItem total = ga_load(scan, index);
  if (index++ == 0) total = ga_first(scan, total);
#ifdef GA_TO_VECTOR
  for (; ga_reads_lanes(scan) && index + 256 <= end; index += 256) {
    const GaVector low = ga_pair_up(ga_pair_up_64(scan, index), ga_pair_up_64(scan, index + 64));
    const GaVector high = ga_pair_up(ga_pair_up_64(scan, index + 128), ga_pair_up_64(scan, index + 192));
    total = ga_apply(total, ga_scan_lanes(ga_pair_up(low, high)).sf);
  }
  for (; ga_reads_lanes(scan) && index + 16 <= end; index += 16) {
    total = ga_apply(total, ga_scan_lanes(ga_load_lanes(scan, index)).sf);
  }
#endif
  for (; index < end; ++index) {
    total = ga_combine(total, ga_load(scan, index));
  }
  return total;
}

// `earlier` combines the items before the span, if there are any. If it streams, ga_end_streaming must follow.
GA_FUNCTION void ga_scan_span(GaScan scan, long index, long end, const GaItem* earlier, bool streams) {
  GaItem carry;
  if (index == 0) {
    ga_store(scan, index++, ga_advance(scan, &carry, ga_first(scan, ga_load(scan, 0)), true));
  } else {
    carry = *earlier;
  }
#ifdef GA_TO_VECTOR
  if (ga_reads_lanes(scan) && scan.out_stride == sizeof(GaValue) && index + 16 <= end) {
    GA_GLOBAL GaValue* results = (GA_GLOBAL GaValue*)scan.out;
    // A vector that straddles two cache lines is slow to store.
    for (; index < end && (size_t)(results + index) % sizeof(GaVector) != 0; ++index) {
      results[index] = ga_advance(scan, &carry, ga_load(scan, index), false);
    }
    GaVector before = (GaVector)(carry);
    // With both stores in one loop, the compiler merges them into a plain one.
    for (; streams && index + 16 <= end; index += 16) {
      GA_STREAM(ga_advance_lanes(scan, index, &before), (GA_GLOBAL GaVector*)(results + index));
    }
    for (; index + 16 <= end; index += 16) {
      GA_PREFETCH(results + index, 1);
      *(GA_GLOBAL GaVector*)(results + index) = ga_advance_lanes(scan, index, &before);
    }
    carry = before.s0;
  }
#endif
  for (; index < end; ++index) {
    ga_store(scan, index, ga_advance(scan, &carry, ga_load(scan, index), false));
  }
}
