/* The DSP extension. A dot is SMLAD: two int16 inputs by two weights. */

#ifndef __ARM_FEATURE_SIMD32
#error "compile this file for a Cortex-M with the DSP extension, as with -mcpu=cortex-m4"
#endif

#include <arm_acle.h>

#define QC_SUM_REGISTER "+r"

typedef struct __attribute__((packed, may_alias)) {
  int32_t word;
} qc_unaligned;

typedef int32_t qc_inputs, qc_weights;

/* A tile takes every register, so its steps are volatile, and stay in their order. */
QC_INLINE int32_t qc_load_word(const void *from) {
  return ((const volatile qc_unaligned *)from)->word;
}
QC_INLINE qc_inputs qc_broadcast_inputs(const int16_t *from) { return qc_load_word(from); }
QC_INLINE qc_weights qc_load_weights(const int8_t *from) { return qc_load_word(from); }

QC_INLINE qc_weights qc_part_of_weights(qc_weights word, int part) {
  qc_weights pair;
  if (part == 0)
    __asm__ volatile("sxtb16 %0, %1" : "=r"(pair) : "r"(word));
  else
    __asm__ volatile("sxtb16 %0, %1, ror #8" : "=r"(pair) : "r"(word));
  return pair;
}

QC_INLINE int32_t qc_dot(int32_t sum, qc_inputs inputs, qc_weights weights) {
  __asm__ volatile("smlad %0, %1, %2, %3" : "=r"(sum) : "r"(inputs), "r"(weights), "r"(sum));
  return sum;
}

QC_INLINE void qc_copy_words(char *to, const char *from, size_t words) {
#pragma GCC unroll 8
  for (size_t i = 0; i < words; ++i)
    ((qc_unaligned *)to)[i].word = qc_load_word(from + 4 * i);
}

/* The core takes words at any alignment, which a C library's memcpy may not use. */
#undef qc_copy_run
QC_INLINE void qc_copy_run(void *to, const void *from, size_t bytes) {
  char *out = (char *)to;
  const char *in = (const char *)from;
  for (; bytes >= 32; bytes -= 32, out += 32, in += 32)
    qc_copy_words(out, in, 8);
  if (__builtin_constant_p(bytes)) {
    qc_copy_words(out, in, bytes / 4);
    qc_copy_bytes(out + (bytes & ~3u), in + (bytes & ~3u), bytes % 4);
  } else {
    qc_copy_bytes(out, in, bytes);
  }
}

#define QC_DEFINE_STAGE(suffix, type, instruction)                                                 \
  QC_INLINE void qc_stage_word_##suffix(int16_t *to, const type *from) {                           \
    const int32_t word = qc_load_word(from);                                                       \
    int32_t even, odd, low, high;                                                                  \
    __asm__(instruction " %0, %1" : "=r"(even) : "r"(word));                                       \
    __asm__(instruction " %0, %1, ror #8" : "=r"(odd) : "r"(word));                                \
    __asm__("pkhbt %0, %1, %2, lsl #16" : "=r"(low) : "r"(even), "r"(odd));                        \
    __asm__("pkhtb %0, %1, %2, asr #16" : "=r"(high) : "r"(odd), "r"(even));                       \
    qc_copy_bytes(to, &low, 4);                                                                    \
    qc_copy_bytes(to + 2, &high, 4);                                                               \
  }                                                                                                \
  QC_INLINE void qc_stage_##suffix(int16_t *to, ptrdiff_t count, const type *from) {               \
    for (ptrdiff_t left = count / 8; left > 0; --left, from += 8, to += 8) {                       \
      qc_stage_word_##suffix(to, from);                                                            \
      qc_stage_word_##suffix(to + 4, from + 4);                                                    \
    }                                                                                              \
    for (ptrdiff_t left = count % 8; left > 0; --left)                                             \
      *to++ = *from++;                                                                             \
  }
QC_DEFINE_STAGE(i8, int8_t, "sxtb16")
QC_DEFINE_STAGE(u8, uint8_t, "uxtb16")

#define QC_OWN_CLAMP
QC_INLINE int32_t qc_clamp_sum(int32_t x, int offset, int min, int max) {
  if (offset != 0)
    x = __qadd(x, offset);
  if (min == INT8_MIN && max == INT8_MAX)
    return __ssat(x, 8);
  if (min == 0 && max == UINT8_MAX)
    return (int32_t)__usat(x, 8);
  return x < min ? min : x > max ? max : x;
}
