/* Vectors of 16 lanes. A dot is vpdpbusd: four uint8 inputs by four int8 weights. */

#include <immintrin.h>

#if !defined(QC_INSTRUCTION_MODELS) &&                                                             \
    !(defined(__AVX512BW__) && defined(__AVX512VL__) && defined(__AVX512VNNI__))
#error "compile this file with -mavx512f -mavx512bw -mavx512vl -mavx512vnni"
#endif

#define QC_LANES 16
#define QC_LANE_NUMBERS ((qc_i32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
typedef int32_t qc_i32 __attribute__((vector_size(64)));
typedef uint32_t qc_u32 __attribute__((vector_size(64)));
typedef float qc_f32 __attribute__((vector_size(64)));
typedef __m512i qc_inputs;
typedef __m512i qc_weights;

/* Hides a value from the optimiser, so that it is never fused into a multiply-add. */
QC_INLINE qc_f32 qc_opaque(qc_f32 x) {
#ifdef QC_INSTRUCTION_MODELS
  __asm__("" : "+m"(x));
#else
  __asm__("" : "+v"(x));
#endif
  return x;
}

QC_INLINE qc_i32 qc_max_i32(qc_i32 a, qc_i32 b) {
  return (qc_i32)_mm512_max_epi32((__m512i)a, (__m512i)b);
}
QC_INLINE qc_i32 qc_min_i32(qc_i32 a, qc_i32 b) {
  return (qc_i32)_mm512_min_epi32((__m512i)a, (__m512i)b);
}
QC_INLINE qc_f32 qc_max_f32(qc_f32 a, qc_f32 b) { return _mm512_max_ps(a, b); }
QC_INLINE qc_f32 qc_min_f32(qc_f32 a, qc_f32 b) { return _mm512_min_ps(a, b); }
QC_INLINE qc_i32 qc_round(qc_f32 x) { return (qc_i32)_mm512_cvtps_epi32(x); }

#ifndef QC_INSTRUCTION_MODELS
#define QC_OWN_SQRT
QC_INLINE qc_f32 qc_sqrt(qc_f32 x) { return _mm512_sqrt_ps(x); }

#define QC_OWN_SCALE
QC_INLINE qc_f32 qc_scale(qc_f32 x, qc_i32 n) {
  return _mm512_scalef_ps(x, _mm512_cvtepi32_ps((__m512i)n));
}
#endif

QC_INLINE qc_i32 qc_permute(qc_i32 x, qc_i32 lanes) {
  return (qc_i32)_mm512_permutexvar_epi32((__m512i)lanes, (__m512i)x);
}

/* (a * b + nudge) >> shift. vpmuldq multiplies the even lanes only. */
QC_INLINE qc_i32 qc_long_product(qc_i32 a, qc_i32 b, int nudge, int shift) {
  const __m512i half = _mm512_set1_epi64(nudge);
  const __m512i odd_a = _mm512_srli_epi64((__m512i)a, 32),
                odd_b = _mm512_srli_epi64((__m512i)b, 32);
  __m512i even = _mm512_add_epi64(_mm512_mul_epi32((__m512i)a, (__m512i)b), half);
  __m512i odd = _mm512_add_epi64(_mm512_mul_epi32(odd_a, odd_b), half);
  if (shift == 31) {
    even = _mm512_add_epi64(even, even);
    odd = _mm512_add_epi64(odd, odd);
  }
  return (qc_i32)_mm512_mask_shuffle_epi32(odd, 0x5555, even, _MM_PERM_DDBB);
}

QC_INLINE __mmask64 qc_first_bytes(ptrdiff_t count) {
  return count >= 64 ? ~(__mmask64)0 : count <= 0 ? 0 : ((__mmask64)1 << count) - 1;
}

QC_INLINE qc_i32 qc_load_bytes(const void *from, ptrdiff_t count) {
  return (qc_i32)(count == 64 ? _mm512_loadu_si512(from)
                              : _mm512_maskz_loadu_epi8(qc_first_bytes(count), from));
}

/* Unlike a masked store, a plain one can be forwarded to a load that follows closely. */
QC_INLINE void qc_store_bytes(void *to, qc_i32 x, ptrdiff_t count) {
  if (__builtin_constant_p(count) && count > 0 && (count & (count - 1)) == 0 && count <= 64)
    qc_copy_bytes(to, &x, (size_t)count);
  else
    _mm512_mask_storeu_epi8(to, qc_first_bytes(count), (__m512i)x);
}

QC_INLINE __m128i qc_load_quarter(const void *from, int count) {
  return count == 16 ? _mm_loadu_si128((const __m128i *)from)
                     : _mm_maskz_loadu_epi8((__mmask16)qc_first_bytes(count), from);
}

QC_INLINE qc_i32 qc_load_i8(const int8_t *from, int count) {
  return (qc_i32)_mm512_cvtepi8_epi32(qc_load_quarter(from, count));
}
QC_INLINE qc_i32 qc_load_u8(const uint8_t *from, int count) {
  return (qc_i32)_mm512_cvtepu8_epi32(qc_load_quarter(from, count));
}

/* Packs and unpacks work within 128 bits. Transposing the words as a 4x4 matrix makes up for it. */
QC_INLINE __m512i qc_transpose_words(__m512i x) {
  const qc_i32 order = (QC_LANE_NUMBERS & 3) << 2 | QC_LANE_NUMBERS >> 2;
  /* clang 22 never finishes merging a known order with the shuffles and partial loads around it. */
  return (__m512i)qc_permute((qc_i32)x, (qc_i32)qc_opaque((qc_f32)order));
}

QC_INLINE qc_i32 qc_pack(qc_i32 a, qc_i32 b, qc_i32 c, qc_i32 d, int zero_point, int min, int max,
                         int is_signed) {
  const __m512i offset = _mm512_set1_epi16((short)zero_point);
  const __m512i ab = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)a, (__m512i)b), offset);
  const __m512i cd = _mm512_adds_epi16(_mm512_packs_epi32((__m512i)c, (__m512i)d), offset);
  const __m512i lowest = _mm512_set1_epi8((char)min), highest = _mm512_set1_epi8((char)max);
  __m512i bytes = is_signed ? _mm512_packs_epi16(ab, cd) : _mm512_packus_epi16(ab, cd);
  if (min > (is_signed ? INT8_MIN : 0))
    bytes = is_signed ? _mm512_max_epi8(bytes, lowest) : _mm512_max_epu8(bytes, lowest);
  if (max < (is_signed ? INT8_MAX : UINT8_MAX))
    bytes = is_signed ? _mm512_min_epi8(bytes, highest) : _mm512_min_epu8(bytes, highest);
  return (qc_i32)qc_transpose_words(bytes);
}

/* `table[index & 63]`, by permutes, which are several times faster than a gather. */
QC_INLINE qc_i32 qc_lookup_word(const void *table, qc_i32 index) {
  const char *bytes = (const char *)table;
  const __m512i low = _mm512_permutex2var_epi32(_mm512_loadu_si512(bytes), (__m512i)index,
                                                _mm512_loadu_si512(bytes + 64));
  const __m512i high = _mm512_permutex2var_epi32(_mm512_loadu_si512(bytes + 128), (__m512i)index,
                                                 _mm512_loadu_si512(bytes + 192));
  return (qc_i32)_mm512_mask_blend_epi32(
      _mm512_test_epi32_mask((__m512i)index, _mm512_set1_epi32(32)), low, high);
}

QC_INLINE qc_i32 qc_lookup_i32(const int32_t *table, qc_i32 index) {
  const qc_i32 odd = (index & 64) != 0, upper = (index & 128) != 0;
  const qc_i32 low =
      (qc_lookup_word(table, index) & ~odd) | (qc_lookup_word(table + 64, index) & odd);
  const qc_i32 high =
      (qc_lookup_word(table + 128, index) & ~odd) | (qc_lookup_word(table + 192, index) & odd);
  return (low & ~upper) | (high & upper);
}

/* Up to 64 bytes as uint8; `flip` holds the sign bits of int8. */
QC_INLINE qc_i32 qc_load_unsigned(const void *from, ptrdiff_t count, int32_t flip) {
  return qc_load_bytes(from, count) ^ flip;
}

QC_INLINE void qc_stage_i8(uint8_t *to, ptrdiff_t count, const int8_t *from) {
  const int32_t flip = (int32_t)0x80808080u;
  ptrdiff_t i = 0;
  for (; i + 64 <= count; i += 64)
    qc_store_bytes(to + i, qc_load_unsigned(from + i, 64, flip), 64);
  if (i < count)
    qc_store_bytes(to + i, qc_load_unsigned(from + i, count - i, flip), count - i);
}

QC_INLINE void qc_interleave_block(uint8_t *to, ptrdiff_t count, const char *const rows[4],
                                   ptrdiff_t at, int32_t flip) {
  const __m512i a = qc_transpose_words((__m512i)qc_load_unsigned(rows[0] + at, count, flip));
  const __m512i b = qc_transpose_words((__m512i)qc_load_unsigned(rows[1] + at, count, flip));
  const __m512i c = qc_transpose_words((__m512i)qc_load_unsigned(rows[2] + at, count, flip));
  const __m512i d = qc_transpose_words((__m512i)qc_load_unsigned(rows[3] + at, count, flip));
  const __m512i low_ab = _mm512_unpacklo_epi8(a, b), low_cd = _mm512_unpacklo_epi8(c, d);
  const __m512i high_ab = _mm512_unpackhi_epi8(a, b), high_cd = _mm512_unpackhi_epi8(c, d);
  to += 4 * at;
  qc_store_bytes(to, (qc_i32)_mm512_unpacklo_epi16(low_ab, low_cd), qc_min_index(4 * count, 64));
  if (count > 16)
    qc_store_bytes(to + 64, (qc_i32)_mm512_unpackhi_epi16(low_ab, low_cd),
                   qc_min_index(4 * count - 64, 64));
  if (count > 32)
    qc_store_bytes(to + 128, (qc_i32)_mm512_unpacklo_epi16(high_ab, high_cd),
                   qc_min_index(4 * count - 128, 64));
  if (count > 48)
    qc_store_bytes(to + 192, (qc_i32)_mm512_unpackhi_epi16(high_ab, high_cd), 4 * count - 192);
}

#define QC_DEFINE_INTERLEAVE(suffix, type, flip)                                                   \
  QC_INLINE void qc_interleave_##suffix(uint8_t *to, ptrdiff_t count, const type *a,               \
                                        const type *b, const type *c, const type *d) {             \
    const char *const rows[4] = {(const char *)a, (const char *)b, (const char *)c,                \
                                 (const char *)d};                                                 \
    for (ptrdiff_t i = 0; i + 64 <= count; i += 64)                                                \
      qc_interleave_block(to, 64, rows, i, flip);                                                  \
    if (count % 64 != 0)                                                                           \
      qc_interleave_block(to, count % 64, rows, count - count % 64, flip);                         \
  }
QC_DEFINE_INTERLEAVE(i8, int8_t, (int32_t)0x80808080u)
QC_DEFINE_INTERLEAVE(u8, uint8_t, 0)

QC_INLINE qc_weights qc_load_weights(const int8_t *from) { return _mm512_loadu_si512(from); }
QC_INLINE qc_weights qc_load_nibbles(const int8_t *from, int shift) {
  const qc_i32 nibbles = ((qc_i32)_mm512_loadu_si512(from) >> shift) & 0x0f0f0f0f;
  return _mm512_sub_epi8((__m512i)nibbles, _mm512_set1_epi8(8));
}
QC_INLINE qc_inputs qc_load_inputs(const uint8_t *from) { return _mm512_loadu_si512(from); }

QC_INLINE qc_inputs qc_broadcast_inputs(const uint8_t *from) {
  int32_t word;
  qc_copy_bytes(&word, from, 4);
  return _mm512_set1_epi32(word);
}

QC_INLINE qc_i32 qc_dot(qc_i32 sum, qc_inputs inputs, qc_weights weights) {
  return (qc_i32)_mm512_dpbusd_epi32((__m512i)sum, inputs, weights);
}

QC_INLINE qc_i32 qc_dot_halves(qc_i32 sum, qc_i32 a, qc_i32 b) {
  return (qc_i32)_mm512_dpwssd_epi32((__m512i)sum, (__m512i)a, (__m512i)b);
}

QC_INLINE qc_i32 qc_load_pairs_u8(const uint8_t *from, int count) {
  return (qc_i32)_mm512_cvtepu8_epi16(
      count == 16 ? _mm256_loadu_si256((const __m256i *)from)
                  : _mm256_maskz_loadu_epi8((__mmask32)qc_first_bytes(2 * count), from));
}

/* For each half-word, the pair of entries that its low seven bits name. */
QC_INLINE __m512i qc_lookup_pairs(const char *table, __m512i index) {
  const __m512i low =
      _mm512_permutex2var_epi16(_mm512_loadu_si512(table), index, _mm512_loadu_si512(table + 64));
  const __m512i high = _mm512_permutex2var_epi16(_mm512_loadu_si512(table + 128), index,
                                                 _mm512_loadu_si512(table + 192));
  return _mm512_mask_blend_epi16(_mm512_test_epi16_mask(index, _mm512_set1_epi16(64)), low, high);
}

QC_INLINE void qc_translate(void *to, const void *from, const void *table, int count) {
  const qc_u32 x = (qc_u32)qc_load_bytes(from, count);
  const __m512i even = qc_lookup_pairs((const char *)table, (__m512i)(x >> 1)),
                odd = qc_lookup_pairs((const char *)table, (__m512i)(x >> 9));
  const __mmask64 odd_bytes = 0xaaaaaaaaaaaaaaaau;
  const __m512i first = _mm512_mask_blend_epi8(odd_bytes, even, (__m512i)((qc_u32)odd << 8));
  const __m512i second = _mm512_mask_blend_epi8(odd_bytes, (__m512i)((qc_u32)even >> 8), odd);
  const __mmask64 is_second = _mm512_test_epi8_mask((__m512i)x, _mm512_set1_epi8(1));
  qc_store_bytes(to, (qc_i32)_mm512_mask_blend_epi8(is_second, first, second), count);
}
