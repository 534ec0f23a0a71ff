// One expression over the elements of several arrays.
//
// The host defines GaResult, GA_WIDTH (elements that a work-item takes at once, or 0 with structs), and two lists that
// call X(name, stored type, value type, load, position): GA_ARRAYS(X) and GA_SCALARS(X).

#ifdef GA_OPENCL
#pragma OPENCL FP_CONTRACT OFF
#endif

#if GA_ROUNDS_DOUBLE_TO_HALF
// Rounding to an odd float first keeps the second rounding from going the wrong way at a tie. For a value that
// is a float, both comparisons are false when compiled, and no double is left in the kernel.
GA_FUNCTION ushort ga_double_to_half(double value) {
  union {
    float number;
    uint bits;
  } near;
  near.number = (float)value;
  const double rounded = near.number;
  if (fabs(rounded) > fabs(value)) near.bits = (near.bits - 1) | 1;
  if (fabs(rounded) < fabs(value)) near.bits |= 1;
  return ga_to_half(near.number);
}
#endif

#define GA_AS_IS(value) (value)
#define GA_IS_TRUE(value) ((value) != 0)
#define GA_VALUE_PARAMETER(name, stored, type, load, position) , const type name

GA_FUNCTION GaResult ga_evaluate(int ga_first GA_ARRAYS(GA_VALUE_PARAMETER) GA_SCALARS(GA_VALUE_PARAMETER));

#define GA_ARRAY_PARAMETER(name, stored, type, load, position) \
  , GA_GLOBAL const char *ga_base_##position, long ga_offset_##position
#define GA_SCALAR_PARAMETER(name, stored, type, load, position) , stored ga_scalar_##position
#define GA_SCALAR(name, stored, type, load, position) , load(ga_scalar_##position)
#define GA_PARAMETERS(own) \
  GA_GLOBAL char *out, long out_offset, own GA_ARRAYS(GA_ARRAY_PARAMETER) GA_SCALARS(GA_SCALAR_PARAMETER)

#define GA_START(type, position) ((GA_GLOBAL const type*)(ga_base_##position + ga_offset_##position))

#if GA_WIDTH
#define GA_PACK_OF(type)                                     \
  struct __attribute__((aligned(GA_WIDTH * sizeof(type)))) { \
    type item[GA_WIDTH];                                     \
  }
#define GA_PACK_TYPE(name, stored, type, load, position) typedef GA_PACK_OF(stored) GaPack##position;
GA_ARRAYS(GA_PACK_TYPE)
typedef GA_PACK_OF(GaResult) GaResultPack;

#define GA_LOAD_PACK(name, stored, type, load, position) \
  const GaPack##position pack_##position = GA_START(GaPack##position, position)[at];
#define GA_FROM_PACK(name, stored, type, load, position) , load(pack_##position.item[lane])
#define GA_FROM_TAIL(name, stored, type, load, position) , load(GA_START(stored, position)[index])

// Every array is contiguous, and aligned for a pack.
GA_KERNEL void ga_dense(GA_PARAMETERS(long count)) {
  const long at = ga_global_id(0);
  if ((at + 1) * GA_WIDTH <= count) {
    GA_ARRAYS(GA_LOAD_PACK)
    GaResultPack result;
#pragma unroll
    for (int lane = 0; lane < GA_WIDTH; ++lane) {
      result.item[lane] = ga_evaluate(0 GA_ARRAYS(GA_FROM_PACK) GA_SCALARS(GA_SCALAR));
    }
    ((GA_GLOBAL GaResultPack*)(out + out_offset))[at] = result;
  } else {
    for (long index = at * GA_WIDTH; index < count; ++index) {
      ((GA_GLOBAL GaResult*)(out + out_offset))[index] = ga_evaluate(0 GA_ARRAYS(GA_FROM_TAIL) GA_SCALARS(GA_SCALAR));
    }
  }
}
#endif
