/* Xtensa's MAC16. Each instruction of a run multiplies an int16 input by an int16 weight into the
 * 40-bit accumulator, and loads a word of one or the other. A widened weight is 256 times its
 * value, which saves shifts. An RTOS must save the MAC16 registers on a task switch; ESP-IDF does.
 */

/* clang 22 crashes on a choice between two float constants. */
#define QC_HIDES_MASKS

#ifndef __XTENSA__
#error "compile this file for an Xtensa core with MAC16"
#endif

#define QC_SUM_REGISTER "+r"

/* The sum itself is in the accumulator. */
typedef int qc_sums;
typedef uint32_t qc_word __attribute__((may_alias));

QC_INLINE qc_sums qc_zero_sums(void) {
  __asm__ volatile("wsr %0, acclo\n\twsr %0, acchi" : : "r"(0));
  return 0;
}

QC_INLINE int32_t qc_finish_sums(qc_sums sums) {
  int32_t low, high;
  (void)sums;
  __asm__ volatile("rsr %0, acclo\n\trsr %1, acchi\n\tssai 8\n\tsrc %0, %1, %0"
                   : "=r"(low), "=r"(high));
  return low;
}

#define QC_FOUR_MACS                                                                               \
  "mula.dd.ll.ldinc m1, %0, m0, m2\n\t"                                                            \
  "mula.dd.hh.ldinc m3, %1, m0, m2\n\t"                                                            \
  "mula.dd.ll.ldinc m0, %0, m1, m3\n\t"                                                            \
  "mula.dd.hh.ldinc m2, %1, m1, m3\n\t"

/* LDINC adds 4 before it loads. The jump aligns the loop, whose first instruction must not cross a
 * word: not every assembler sees to that. */
QC_INLINE qc_sums qc_dot_run(qc_sums sums, const int16_t *inputs, const int16_t *weights,
                             int dots) {
  uintptr_t x = (uintptr_t)inputs - 4, w = (uintptr_t)weights - 4;
  __asm__ volatile("j 1f\n\t"
                   ".balign 4\n"
                   "1:\tldinc m0, %0\n\t"
                   "ldinc m2, %1\n\t"
                   "loop %2, 2f\n\t" QC_FOUR_MACS "\n2:"
                   : "+&r"(x), "+&r"(w)
                   : "r"(dots)
                   : "memory");
  return sums;
}

#define QC_WIDEN_WORD(from, first, second)                                                         \
  "l32i %2, %1, " #from "\n\t"                                                                     \
  "slli %3, %2, 8\n\t"                                                                             \
  "and %2, %2, %4\n\t"                                                                             \
  "and %3, %3, %4\n\t"                                                                             \
  "s32i %3, %0, " #first "\n\t"                                                                    \
  "s32i %2, %0, " #second "\n\t"

QC_INLINE void qc_widen_weights(int16_t *to, ptrdiff_t count, const int8_t *from) {
  uint32_t odd, even;
  if (count >= 16)
    __asm__ volatile("j 1f\n\t"
                     ".balign 4\n"
                     "1:\tnop.n\n\t"
                     "loop %5, 2f\n\t" QC_WIDEN_WORD(0, 0, 4) QC_WIDEN_WORD(4, 8, 12)
                         QC_WIDEN_WORD(8, 16, 20) QC_WIDEN_WORD(12, 24, 28) "addi %1, %1, 16\n\t"
                                                                            "addi %0, %0, 32\n"
                                                                            "2:"
                     : "+&r"(to), "+&r"(from), "=&r"(odd), "=&r"(even)
                     : "r"(0xff00ff00u), "r"(count / 16)
                     : "memory");
  for (ptrdiff_t i = 0; i < count % 16 / 4; ++i) {
    const uint32_t word = ((const qc_word *)(const void *)from)[i];
    ((qc_word *)(void *)to)[2 * i] = word << 8 & 0xff00ff00u;
    ((qc_word *)(void *)to)[2 * i + 1] = word & 0xff00ff00u;
  }
}

/* The core has no unaligned access, so a call of memcpy would go by bytes. */
#undef qc_copy
#define qc_copy(to, from, count)                                                                   \
  do {                                                                                             \
    if (!__builtin_constant_p(count) || (count) > 12)                                              \
      qc_copy_bytes(to, from, (size_t)(count) * sizeof *(to));                                     \
    else                                                                                           \
      _Pragma("GCC unroll 12") for (int qc_i = 0; qc_i < (count); ++qc_i)(to)[qc_i] =              \
          (from)[qc_i];                                                                            \
  } while (0)

#define QC_DEFINE_STAGE(suffix, type)                                                              \
  QC_INLINE void qc_stage_##suffix(int16_t *to, ptrdiff_t count, const type *from) {               \
    for (const type *end = from + (count & ~7); from != end; from += 8, to += 8) {                 \
      to[0] = from[0], to[1] = from[1], to[2] = from[2], to[3] = from[3];                          \
      to[4] = from[4], to[5] = from[5], to[6] = from[6], to[7] = from[7];                          \
    }                                                                                              \
    for (ptrdiff_t i = 0; i < (count & 7); ++i)                                                    \
      to[i] = from[i];                                                                             \
  }
QC_DEFINE_STAGE(i8, int8_t)
QC_DEFINE_STAGE(u8, uint8_t)

#define QC_OWN_CLAMP
QC_INLINE int32_t qc_clamp_sum(int32_t x, int offset, int min, int max) {
  if (offset == 0 && min == INT8_MIN && max == INT8_MAX)
    __asm__("clamps %0, %1, 7" : "=r"(x) : "r"(x));
  else
    __asm__("max %0, %0, %1\n\tmin %0, %0, %2" : "+&r"(x) : "r"(min - offset), "r"(max - offset));
  return x + offset;
}
