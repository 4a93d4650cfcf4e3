/* A dot is vpdpbusd: four uint8 inputs by four int8 weights. */

#ifndef __AVXVNNI__
#error "compile this file with -mavx2 -mavxvnni"
#endif

/* A last block that would be partial overlaps the one before it. */
QC_INLINE void qc_stage_i8(uint8_t *to, ptrdiff_t count, const int8_t *from) {
  for (ptrdiff_t i = 0; count < 32 && i < count; ++i)
    to[i] = (uint8_t)(from[i] + 128);
  for (ptrdiff_t next = 0; count >= 32 && next < count; next += 32) {
    const ptrdiff_t i = qc_min_index(next, count - 32);
    qc_store_bytes(to + i, qc_load_bytes(from + i, 32) ^ (int32_t)0x80808080u, 32);
  }
}

/* Unpacks work within 128 bits, so each half gets every other word of 16 bytes. */
QC_INLINE __m256i qc_spread_words(const void *from) {
  const __m256i bytes = _mm256_castsi128_si256(_mm_loadu_si128((const __m128i *)from));
  return (__m256i)qc_permute((qc_i32)bytes, (qc_i32){0, 2, 0, 2, 1, 3, 1, 3});
}

#define QC_DEFINE_INTERLEAVE(suffix, type, flip)                                                   \
  QC_INLINE void qc_interleave_##suffix(uint8_t *to, ptrdiff_t count, const type *a,               \
                                        const type *b, const type *c, const type *d) {             \
    const type *const rows[4] = {a, b, c, d};                                                      \
    for (ptrdiff_t i = 0; count < 16 && i < 4 * count; ++i)                                        \
      to[i] = (uint8_t)(rows[i % 4][i / 4] ^ (flip));                                              \
    for (ptrdiff_t next = 0; count >= 16 && next < count; next += 16) {                            \
      const ptrdiff_t i = count % 16 == 0 ? next : qc_min_index(next, count - 16);                 \
      const __m256i ab = _mm256_unpacklo_epi8(qc_spread_words(a + i), qc_spread_words(b + i));     \
      const __m256i cd = _mm256_unpacklo_epi8(qc_spread_words(c + i), qc_spread_words(d + i));     \
      qc_store_bytes(to + 4 * i, (qc_i32)_mm256_unpacklo_epi16(ab, cd) ^ (flip), 32);              \
      qc_store_bytes(to + 4 * i + 32, (qc_i32)_mm256_unpackhi_epi16(ab, cd) ^ (flip), 32);         \
    }                                                                                              \
  }
QC_DEFINE_INTERLEAVE(i8, int8_t, (int32_t)0x80808080u)
QC_DEFINE_INTERLEAVE(u8, uint8_t, 0)

QC_INLINE qc_weights qc_load_weights(const int8_t *from) {
  return (qc_weights)qc_load_bytes(from, 32);
}
QC_INLINE qc_weights qc_load_nibbles(const int8_t *from, int shift) {
  return _mm256_sub_epi8((__m256i)((qc_load_bytes(from, 32) >> shift) & 0x0f0f0f0f),
                         _mm256_set1_epi8(8));
}
QC_INLINE qc_inputs qc_load_inputs(const uint8_t *from) {
  return (qc_inputs)qc_load_bytes(from, 32);
}

QC_INLINE qc_inputs qc_broadcast_inputs(const uint8_t *from) {
  int32_t word;
  qc_copy_bytes(&word, from, 4);
  return _mm256_set1_epi32(word);
}

QC_INLINE qc_i32 qc_dot(qc_i32 sum, qc_inputs inputs, qc_weights weights) {
  return (qc_i32)_mm256_dpbusd_avx_epi32((__m256i)sum, inputs, weights);
}

QC_INLINE qc_i32 qc_dot_halves(qc_i32 sum, qc_i32 a, qc_i32 b) {
  return (qc_i32)_mm256_dpwssd_avx_epi32((__m256i)sum, (__m256i)a, (__m256i)b);
}
