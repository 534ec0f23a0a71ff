// ga_nudge(v, k) moves each lane of v by k times its type's epsilon. GA_WAY 0 is up and 1 is down. For any other, that
// bit of the lane chooses.
#define GA_NUDGE(S, T, I, EPSILON)                                                  \
  __attribute__((overloadable)) T ga_nudge(T v, int k) {                            \
    const I up = GA_WAY < 2 ? (I)(1 - GA_WAY) : (as_##I(v) >> (GA_WAY - 1)) & (I)1; \
    return v * ((S)1 + (convert_##T(up) * (S)2 - (S)1) * ((S)k * EPSILON));         \
  }
#define GA_NUDGES(S, I, EPSILON)   \
  GA_NUDGE(S, S, I, EPSILON)       \
  GA_NUDGE(S, S##2, I##2, EPSILON) \
  GA_NUDGE(S, S##3, I##3, EPSILON) \
  GA_NUDGE(S, S##4, I##4, EPSILON) \
  GA_NUDGE(S, S##8, I##8, EPSILON) \
  GA_NUDGE(S, S##16, I##16, EPSILON)
GA_NUDGES(float, int, FLT_EPSILON)
#if defined(cl_khr_fp64)
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
GA_NUDGES(double, long, DBL_EPSILON)
#endif
#if GA_HALF && defined(cl_khr_fp16)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
GA_NUDGES(half, short, HALF_EPSILON)
#endif
