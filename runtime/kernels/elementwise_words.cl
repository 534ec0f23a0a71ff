// What ga_sheets and ga_boxes share. Each stages its one operand in a tile of words, and writes the result as words.
//
// The host defines GA_THREADS, GA_HAS_PTX, GaWord (what the tile is filled in) and GA_PACK (the results in a word that
// is written).

#define GA_ITEM_TYPE(name, stored, type, load, position) typedef stored GaItem;
GA_ARRAYS(GA_ITEM_TYPE)
#define GA_ITEM_BYTES ((int)sizeof(GaItem))
#define GA_WORD_BYTES ((int)sizeof(GaWord))
#define GA_VECTOR_WORDS (16 / GA_WORD_BYTES)

// The operand and the result.
#define GA_FROM 0
#define GA_TO 1

typedef struct __attribute__((aligned(16))) {
  GaWord word[GA_VECTOR_WORDS];
} GaVector;

// These kernels have few instructions to spare, and NVIDIA's compiler spends several on each of the next two.

// The word that starts `bits` modulo 32 into `low`, and goes on in `high`.
GA_FUNCTION uint ga_word_within(uint low, uint high, uint bits) {
#if GA_HAS_PTX
  asm volatile("shf.r.wrap.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(bits));
  return low;
#else
  return (uint)(((ulong)high << 32 | low) >> bits % 32);
#endif
}

// The first `bytes` of `low`, which are 1 or 2, and then those of `high`.
GA_FUNCTION uint ga_join(uint low, uint high, int bytes) {
#if GA_HAS_PTX
  asm volatile("prmt.b32 %0, %0, %1, %2;" : "+r"(low) : "r"(high), "r"(bytes == 1 ? 0x40 : 0x5410));
  return low;
#else
  return (low & ((1u << 8 * bytes) - 1)) | high << 8 * bytes;
#endif
}

#define GA_FROM_ITEM(name, stored, type, load, position) , load(operand)
#define GA_RESULT_OF(item) ga_result_of(item GA_SCALARS(GA_SCALAR))
#define GA_WORD_OF(items) ga_word_of(items GA_SCALARS(GA_SCALAR))
#define GA_PASS_ON(name, stored, type, load, position) , ga_value_##position
#define GA_PASSED_ON(name, stored, type, load, position) , const type ga_value_##position

GA_FUNCTION GaResult ga_result_of(GaItem operand GA_SCALARS(GA_PASSED_ON)) {
  return ga_evaluate(0 GA_ARRAYS(GA_FROM_ITEM) GA_SCALARS(GA_PASS_ON));
}

#if GA_PACK == 1
typedef GaResult GaWritten;

GA_FUNCTION GaWritten ga_word_of(const GaItem* items GA_SCALARS(GA_PASSED_ON)) {
  return ga_result_of(items[0] GA_SCALARS(GA_PASS_ON));
}
#else
typedef uint GaWritten;

GA_FUNCTION GaWritten ga_word_of(const GaItem* items GA_SCALARS(GA_PASSED_ON)) {
  uint results[GA_PACK];
#pragma unroll
  for (int item = 0; item < GA_PACK; ++item) {
    results[item] = ga_result_of(items[item] GA_SCALARS(GA_PASS_ON));
  }
#if GA_PACK == 2
  return ga_join(results[0], results[1], 2);
#else
  return ga_join(ga_join(results[0], results[1], 1), ga_join(results[2], results[3], 1), 2);
#endif
}
#endif
