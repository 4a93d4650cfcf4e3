/* A dot is SDOT: four int8 inputs by four int8 weights. */

#ifndef __ARM_FEATURE_DOTPROD
#error "compile this file with -march=armv8.2-a+dotprod"
#endif

typedef int8x16_t qc_inputs;
typedef int8x16_t qc_weights;

#define QC_FOUR_ROWS(load, flip)                                                                   \
  {                                                                                                \
    {                                                                                              \
      load(a + i, flip), load(b + i, flip), load(c + i, flip), load(d + i, flip)                   \
    }                                                                                              \
  }
#define QC_DEFINE_INTERLEAVE(suffix, type, flip)                                                   \
  QC_INLINE void qc_interleave_##suffix(int8_t *to, ptrdiff_t count, const type *a, const type *b, \
                                        const type *c, const type *d) {                            \
    QC_FOR_BLOCKS(count, vst4q_s8(to + 4 * i, ((int8x16x4_t)QC_FOUR_ROWS(QC_BYTES, flip))),        \
                  vst4_s8(to + 4 * i, ((int8x8x4_t)QC_FOUR_ROWS(QC_HALF, flip))),                  \
                  (to[4 * i] = QC_BYTE(a + i, flip), to[4 * i + 1] = QC_BYTE(b + i, flip),         \
                   to[4 * i + 2] = QC_BYTE(c + i, flip), to[4 * i + 3] = QC_BYTE(d + i, flip)))    \
  }
QC_DEFINE_INTERLEAVE(i8, int8_t, 0)
QC_DEFINE_INTERLEAVE(u8, uint8_t, INT8_MIN)

QC_INLINE qc_inputs qc_load_inputs(const int8_t *from) { return vld1q_s8(from); }
QC_INLINE qc_weights qc_load_weights(const int8_t *from) { return vld1q_s8(from); }
QC_INLINE qc_weights qc_load_nibbles(const int8_t *from, int shift) {
  return ((vld1q_s8(from) >> shift) & 15) - 8;
}

/* A plain load takes an offset, where one that repeats does not. SDOT can repeat a lane itself. */
QC_INLINE qc_inputs qc_broadcast_inputs(const int8_t *from) {
  int32_t word;
  qc_copy_bytes(&word, from, 4);
  int32x4_t lanes = {word};
  __asm__ volatile("" : "+w"(lanes));
  return (qc_inputs)vdupq_laneq_s32(lanes, 0);
}

QC_INLINE qc_i32 qc_dot(qc_i32 sum, qc_inputs inputs, qc_weights weights) {
  sum = (qc_i32)vdotq_s32((int32x4_t)sum, weights, inputs);
  /* A tile takes every register, so its steps must stay in their order. */
  __asm__ volatile("" : "+w"(sum));
  return sum;
}
