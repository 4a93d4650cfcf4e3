/* A dot is SMULL and SADALP: two int8 inputs by two int8 weights. */

typedef int8x8_t qc_inputs;
typedef int8x8_t qc_weights;

#define QC_DEFINE_INTERLEAVE(suffix, type, flip)                                                   \
  QC_INLINE void qc_interleave_##suffix(int8_t *to, ptrdiff_t count, const type *a,                \
                                        const type *b) {                                           \
    QC_FOR_BLOCKS(                                                                                 \
        count,                                                                                     \
        vst2q_s8(to + 2 * i, ((int8x16x2_t){{QC_BYTES(a + i, flip), QC_BYTES(b + i, flip)}})),     \
        vst2_s8(to + 2 * i, ((int8x8x2_t){{QC_HALF(a + i, flip), QC_HALF(b + i, flip)}})),         \
        (to[2 * i] = QC_BYTE(a + i, flip), to[2 * i + 1] = QC_BYTE(b + i, flip)))                  \
  }
QC_DEFINE_INTERLEAVE(i8, int8_t, 0)
QC_DEFINE_INTERLEAVE(u8, uint8_t, INT8_MIN)

QC_INLINE qc_inputs qc_load_inputs(const int8_t *from) { return vld1_s8(from); }
QC_INLINE qc_weights qc_load_weights(const int8_t *from) { return vld1_s8(from); }
QC_INLINE qc_weights qc_load_nibbles(const int8_t *from, int shift) {
  return ((vld1_s8(from) >> shift) & 15) - 8;
}

QC_INLINE qc_inputs qc_broadcast_inputs(const int8_t *from) {
  int16_t pair;
  qc_copy_bytes(&pair, from, 2);
  return (qc_inputs)vdup_n_s16(pair);
}

QC_INLINE qc_i32 qc_dot(qc_i32 sum, qc_inputs inputs, qc_weights weights) {
  sum = (qc_i32)vpadalq_s16((int32x4_t)sum, vmull_s8(inputs, weights));
  /* Keeps the adds in order; regrouped, their products would spill. */
  __asm__ volatile("" : "+w"(sum));
  return sum;
}
