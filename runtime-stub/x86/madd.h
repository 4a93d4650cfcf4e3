/* A dot is vpmaddwd: two int16 inputs by two int16 weights. */

/* A last block that would be partial overlaps the one before it. */
#define QC_DEFINE_STAGING(suffix, type, widen)                                                     \
  QC_INLINE void qc_stage_##suffix(int16_t *to, ptrdiff_t count, const type *from) {               \
    for (ptrdiff_t i = 0; count < 16 && i < count; ++i)                                            \
      to[i] = from[i];                                                                             \
    for (ptrdiff_t next = 0; count >= 16 && next < count; next += 16) {                            \
      const ptrdiff_t i = qc_min_index(next, count - 16);                                          \
      qc_store_bytes(to + i, (qc_i32)widen(_mm_loadu_si128((const __m128i *)(from + i))), 32);     \
    }                                                                                              \
  }                                                                                                \
  QC_INLINE void qc_interleave_##suffix(int16_t *to, ptrdiff_t count, const type *a,               \
                                        const type *b) {                                           \
    for (ptrdiff_t i = 0; count < 16 && i < count; ++i) {                                          \
      to[2 * i] = a[i];                                                                            \
      to[2 * i + 1] = b[i];                                                                        \
    }                                                                                              \
    for (ptrdiff_t next = 0; count >= 16 && next < count; next += 16) {                            \
      const ptrdiff_t i = count % 16 == 0 ? next : qc_min_index(next, count - 16);                 \
      const __m128i x = _mm_loadu_si128((const __m128i *)(a + i));                                 \
      const __m128i y = _mm_loadu_si128((const __m128i *)(b + i));                                 \
      qc_store_bytes(to + 2 * i, (qc_i32)widen(_mm_unpacklo_epi8(x, y)), 32);                      \
      qc_store_bytes(to + 2 * i + 16, (qc_i32)widen(_mm_unpackhi_epi8(x, y)), 32);                 \
    }                                                                                              \
  }
QC_DEFINE_STAGING(i8, int8_t, _mm256_cvtepi8_epi16)
QC_DEFINE_STAGING(u8, uint8_t, _mm256_cvtepu8_epi16)

QC_INLINE qc_weights qc_load_weights(const int8_t *from) {
  return _mm256_cvtepi8_epi16(_mm_loadu_si128((const __m128i *)from));
}

QC_INLINE qc_weights qc_load_nibbles(const int8_t *from, int shift) {
  const qc_i32 nibbles = ((qc_i32)qc_load_weights(from) >> shift) & 0x000f000f;
  return _mm256_sub_epi16((__m256i)nibbles, _mm256_set1_epi16(8));
}

QC_INLINE qc_inputs qc_load_inputs(const int16_t *from) {
  return (qc_inputs)qc_load_bytes(from, 32);
}

QC_INLINE qc_inputs qc_broadcast_inputs(const int16_t *from) {
  int32_t word;
  qc_copy_bytes(&word, from, 4);
  return _mm256_set1_epi32(word);
}

QC_INLINE qc_i32 qc_dot_halves(qc_i32 sum, qc_i32 a, qc_i32 b) {
  sum = (qc_i32)_mm256_add_epi32((__m256i)sum, _mm256_madd_epi16((__m256i)a, (__m256i)b));
  /* Keeps the adds in order; regrouped, their products would spill. */
  __asm__("" : "+x"(sum));
  return sum;
}

QC_INLINE qc_i32 qc_dot(qc_i32 sum, qc_inputs inputs, qc_weights weights) {
  return qc_dot_halves(sum, (qc_i32)inputs, (qc_i32)weights);
}
