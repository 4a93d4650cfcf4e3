/* Vectors of 8 lanes, in AVX2. The header of a dot instruction follows. */

#include <immintrin.h>

#ifndef __AVX2__
#error "compile this file with -mavx2"
#endif

#define QC_LANES 8
#define QC_LANE_NUMBERS ((qc_i32){0, 1, 2, 3, 4, 5, 6, 7})
typedef int32_t qc_i32 __attribute__((vector_size(32)));
typedef uint32_t qc_u32 __attribute__((vector_size(32)));
typedef float qc_f32 __attribute__((vector_size(32)));
typedef __m256i qc_inputs;
typedef __m256i qc_weights;

/* Hides a value from the optimiser, so that it is never fused into a multiply-add. */
QC_INLINE qc_f32 qc_opaque(qc_f32 x) {
  __asm__("" : "+x"(x));
  return x;
}

QC_INLINE qc_i32 qc_max_i32(qc_i32 a, qc_i32 b) {
  return (qc_i32)_mm256_max_epi32((__m256i)a, (__m256i)b);
}
QC_INLINE qc_i32 qc_min_i32(qc_i32 a, qc_i32 b) {
  return (qc_i32)_mm256_min_epi32((__m256i)a, (__m256i)b);
}
QC_INLINE qc_f32 qc_max_f32(qc_f32 a, qc_f32 b) { return _mm256_max_ps(a, b); }
QC_INLINE qc_f32 qc_min_f32(qc_f32 a, qc_f32 b) { return _mm256_min_ps(a, b); }
QC_INLINE qc_i32 qc_round(qc_f32 x) { return (qc_i32)_mm256_cvtps_epi32(x); }

#define QC_OWN_SQRT
QC_INLINE qc_f32 qc_sqrt(qc_f32 x) { return _mm256_sqrt_ps(x); }

QC_INLINE qc_i32 qc_permute(qc_i32 x, qc_i32 lanes) {
  return (qc_i32)_mm256_permutevar8x32_epi32((__m256i)x, (__m256i)lanes);
}

/* (a * b + nudge) >> shift. vpmuldq multiplies the even lanes only. */
QC_INLINE qc_i32 qc_long_product(qc_i32 a, qc_i32 b, int nudge, int shift) {
  const __m256i half = _mm256_set1_epi64x(nudge);
  const __m256i odd_a = _mm256_srli_epi64((__m256i)a, 32),
                odd_b = _mm256_srli_epi64((__m256i)b, 32);
  const __m256i even = _mm256_add_epi64(_mm256_mul_epi32((__m256i)a, (__m256i)b), half);
  const __m256i odd = _mm256_add_epi64(_mm256_mul_epi32(odd_a, odd_b), half);
  return (qc_i32)_mm256_blend_epi32(_mm256_srli_epi64(even, shift),
                                    _mm256_slli_epi64(odd, 32 - shift), 0xaa);
}

QC_INLINE qc_i32 qc_load_bytes(const void *from, ptrdiff_t count) {
  if (count == 32)
    return (qc_i32)_mm256_loadu_si256((const __m256i *)from);
  return (qc_i32)_mm256_maskload_epi32((const int *)from,
                                       (__m256i)(QC_LANE_NUMBERS < (int)count / 4));
}

QC_INLINE void qc_store_bytes(void *to, qc_i32 x, ptrdiff_t count) {
  qc_copy_bytes(to, &x, (size_t)count);
}

QC_INLINE __m128i qc_load_quarter(const void *from, int count) {
  long long bytes = 0;
  qc_copy_bytes(&bytes, from, (size_t)count);
  return _mm_set_epi64x(0, bytes);
}

QC_INLINE qc_i32 qc_load_i8(const int8_t *from, int count) {
  return (qc_i32)_mm256_cvtepi8_epi32(qc_load_quarter(from, count));
}
QC_INLINE qc_i32 qc_load_u8(const uint8_t *from, int count) {
  return (qc_i32)_mm256_cvtepu8_epi32(qc_load_quarter(from, count));
}

QC_INLINE qc_i32 qc_pack(qc_i32 a, qc_i32 b, qc_i32 c, qc_i32 d, int zero_point, int min, int max,
                         int is_signed) {
  const __m256i offset = _mm256_set1_epi16((short)zero_point);
  const __m256i ab = _mm256_adds_epi16(_mm256_packs_epi32((__m256i)a, (__m256i)b), offset);
  const __m256i cd = _mm256_adds_epi16(_mm256_packs_epi32((__m256i)c, (__m256i)d), offset);
  const __m256i lowest = _mm256_set1_epi8((char)min), highest = _mm256_set1_epi8((char)max);
  __m256i bytes = is_signed ? _mm256_packs_epi16(ab, cd) : _mm256_packus_epi16(ab, cd);
  if (min > (is_signed ? INT8_MIN : 0))
    bytes = is_signed ? _mm256_max_epi8(bytes, lowest) : _mm256_max_epu8(bytes, lowest);
  if (max < (is_signed ? INT8_MAX : UINT8_MAX))
    bytes = is_signed ? _mm256_min_epi8(bytes, highest) : _mm256_min_epu8(bytes, highest);
  /* Packs work within 128 bits. */
  return qc_permute((qc_i32)bytes, (qc_i32){0, 4, 1, 5, 2, 6, 3, 7});
}

QC_INLINE qc_i32 qc_lookup_word(const void *table, qc_i32 index) {
  return (qc_i32)_mm256_i32gather_epi32((const int *)table, (__m256i)(index & 63), 4);
}

QC_INLINE qc_i32 qc_lookup_i32(const int32_t *table, qc_i32 index) {
  return (qc_i32)_mm256_i32gather_epi32((const int *)table, (__m256i)(index & 255), 4);
}

QC_INLINE qc_i32 qc_load_pairs_u8(const uint8_t *from, int count) {
  __m128i bytes = _mm_setzero_si128();
  qc_copy_bytes(&bytes, from, 2 * (size_t)count);
  return (qc_i32)_mm256_cvtepu8_epi16(bytes);
}

/* A shuffle reads 16 entries, and gives zero for an index whose top bit is set. */
QC_INLINE __m256i qc_lookup_rows(const __m128i *rows, __m256i x) {
  return _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(rows)), x) |
         _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(_mm_loadu_si128(rows + 8)),
                             x ^ _mm256_set1_epi8(INT8_MIN));
}

#define QC_DEFINE_LOOKUP(name, half, bit)                                                          \
  QC_INLINE __m256i name(const __m128i *rows, __m256i x) {                                         \
    return _mm256_blendv_epi8(half(rows, x), half(rows + (1 << (bit - 4)), x),                     \
                              _mm256_slli_epi16(x, 7 - bit));                                      \
  }
QC_DEFINE_LOOKUP(qc_lookup_quarter, qc_lookup_rows, 4)
QC_DEFINE_LOOKUP(qc_lookup_half, qc_lookup_quarter, 5)
QC_DEFINE_LOOKUP(qc_lookup_all, qc_lookup_half, 6)

QC_INLINE void qc_translate(void *to, const void *from, const void *table, int count) {
  __m256i x = _mm256_setzero_si256();
  qc_copy_bytes(&x, from, (size_t)count);
  qc_store_bytes(to, (qc_i32)qc_lookup_all((const __m128i *)table, x), count);
}
