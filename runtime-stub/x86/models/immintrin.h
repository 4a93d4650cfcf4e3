/* C models of the intrinsics that avx512vnni.h uses, for a CPU that lacks them. Each follows the
 * pseudocode of Intel's manual, and reads or writes only the bytes that the instruction would. */

#pragma once

#include <stdint.h>
#include <string.h>

typedef long long __m128i __attribute__((vector_size(16), aligned(1), may_alias));
typedef long long __m256i __attribute__((vector_size(32), aligned(1), may_alias));
typedef long long __m512i __attribute__((vector_size(64)));
typedef float __m512 __attribute__((vector_size(64)));
typedef uint16_t __mmask16;
typedef uint32_t __mmask32;
typedef uint64_t __mmask64;
enum { _MM_PERM_DDBB = 0xf5 };

typedef union __attribute__((may_alias)) {
  int8_t i8[64];
  uint8_t u8[64];
  int16_t i16[32];
  int32_t i32[16];
  uint64_t u64[8];
  float f32[16];
} qc_model;

#define QC_MODEL_OF(x) (*(const qc_model *)&(x))

/* Defines `name` to give, in each lane `i` of type `lane`, the value of `expression`. */
#define QC_MODEL(result, name, parameters, lane, expression)                                       \
  static inline __attribute__((unused)) result name parameters {                                   \
    qc_model r;                                                                                    \
    for (int i = 0; i < (int)(sizeof r.lane / sizeof r.lane[0]); ++i)                              \
      r.lane[i] = (__typeof__(r.lane[0]))(expression);                                             \
    result value;                                                                                  \
    memcpy(&value, &r, sizeof value);                                                              \
    return value;                                                                                  \
  }
#define QC_A QC_MODEL_OF(a)
#define QC_B QC_MODEL_OF(b)
#define QC_BINARY(name, lane, expression)                                                          \
  QC_MODEL(__m512i, name, (__m512i a, __m512i b), lane, expression)
#define QC_PICK(lane, order) (QC_A.lane[i] order QC_B.lane[i] ? QC_A.lane[i] : QC_B.lane[i])

static inline int32_t qc_model_saturate(int32_t x, int32_t min, int32_t max) {
  return x < min ? min : x > max ? max : x;
}

static inline int32_t qc_model_round(float x) {
  if (!(x >= -0x1p31f && x < 0x1p31f))
    return INT32_MIN;
  const volatile double shifted = (double)x + 0x1.8p52;
  return (int32_t)(shifted - 0x1.8p52);
}

static inline uint32_t qc_model_dot(const qc_model *inputs, const qc_model *weights, int lane) {
  int32_t sum = 0;
  for (int i = 4 * lane; i < 4 * lane + 4; ++i)
    sum += inputs->u8[i] * weights->i8[i];
  return (uint32_t)sum;
}

QC_MODEL(__m512i, _mm512_set1_epi8, (char x), i8, x)
QC_MODEL(__m512i, _mm512_set1_epi16, (short x), i16, x)
QC_MODEL(__m512i, _mm512_set1_epi32, (int x), i32, x)
QC_MODEL(__m512i, _mm512_set1_epi64, (long long x), u64, x)

QC_MODEL(__m512i, _mm512_maskz_loadu_epi8, (__mmask64 mask, const void *from), u8,
         mask >> i & 1 ? ((const uint8_t *)from)[i] : 0)
QC_MODEL(__m128i, _mm_maskz_loadu_epi8, (__mmask16 mask, const void *from), u8,
         (__mmask64)mask >> i & 1 ? ((const uint8_t *)from)[i] : 0)
QC_MODEL(__m256i, _mm256_maskz_loadu_epi8, (__mmask32 mask, const void *from), u8,
         (__mmask64)mask >> i & 1 ? ((const uint8_t *)from)[i] : 0)
#define _mm256_loadu_si256(from) _mm256_maskz_loadu_epi8(~(__mmask32)0, from)
#define _mm512_loadu_si512(from) _mm512_maskz_loadu_epi8(~(__mmask64)0, from)
#define _mm_loadu_si128(from) _mm_maskz_loadu_epi8(0xffff, from)

static inline void _mm512_mask_storeu_epi8(void *to, __mmask64 mask, __m512i a) {
  for (int i = 0; i < 64; ++i)
    if (mask >> i & 1)
      ((uint8_t *)to)[i] = QC_A.u8[i];
}

QC_MODEL(__m512i, _mm512_cvtepi8_epi32, (__m128i a), i32, ((const int8_t *)&a)[i])
QC_MODEL(__m512i, _mm512_cvtepu8_epi32, (__m128i a), i32, ((const uint8_t *)&a)[i])
QC_MODEL(__m512i, _mm512_cvtepu8_epi16, (__m256i a), i16, ((const uint8_t *)&a)[i])
QC_MODEL(__m512i, _mm512_cvtps_epi32, (__m512 a), i32, qc_model_round(a[i]))

QC_MODEL(__m512, _mm512_max_ps, (__m512 a, __m512 b), f32, QC_PICK(f32, >))
QC_MODEL(__m512, _mm512_min_ps, (__m512 a, __m512 b), f32, QC_PICK(f32, <))
QC_BINARY(_mm512_max_epi32, i32, QC_PICK(i32, >))
QC_BINARY(_mm512_min_epi32, i32, QC_PICK(i32, <))
QC_BINARY(_mm512_sub_epi8, u8, (uint8_t)(QC_A.u8[i] - QC_B.u8[i]))
QC_BINARY(_mm512_max_epi8, i8, QC_PICK(i8, >))
QC_BINARY(_mm512_min_epi8, i8, QC_PICK(i8, <))
QC_BINARY(_mm512_max_epu8, u8, QC_PICK(u8, >))
QC_BINARY(_mm512_min_epu8, u8, QC_PICK(u8, <))

QC_BINARY(_mm512_add_epi64, u64, QC_A.u64[i] + QC_B.u64[i])
QC_BINARY(_mm512_mul_epi32, u64, (int64_t)QC_A.i32[2 * i] * QC_B.i32[2 * i])
QC_BINARY(_mm512_adds_epi16, i16,
          qc_model_saturate(QC_A.i16[i] + QC_B.i16[i], INT16_MIN, INT16_MAX))
QC_MODEL(__m512i, _mm512_srli_epi64, (__m512i a, unsigned bits), u64, QC_A.u64[i] >> bits)
QC_MODEL(__m512i, _mm512_dpbusd_epi32, (__m512i sum, __m512i a, __m512i b), i32,
         (uint32_t)QC_MODEL_OF(sum).i32[i] + qc_model_dot(&QC_A, &QC_B, i))

QC_MODEL(__m512i, _mm512_dpwssd_epi32, (__m512i sum, __m512i a, __m512i b), i32,
         (uint32_t)QC_MODEL_OF(sum).i32[i] + (uint32_t)(QC_A.i16[2 * i] * QC_B.i16[2 * i]) +
             (uint32_t)(QC_A.i16[2 * i + 1] * QC_B.i16[2 * i + 1]))

/* Each 128 bits of a pack take `n` lanes of a, then `n` of b. */
#define QC_PACKED(lane, n) (i & (n) ? &QC_B : &QC_A)->lane[i / (2 * (n)) * (n) + i % (n)]
QC_BINARY(_mm512_packs_epi32, i16, qc_model_saturate(QC_PACKED(i32, 4), INT16_MIN, INT16_MAX))
QC_BINARY(_mm512_packs_epi16, i8, qc_model_saturate(QC_PACKED(i16, 8), INT8_MIN, INT8_MAX))
QC_BINARY(_mm512_packus_epi16, u8, qc_model_saturate(QC_PACKED(i16, 8), 0, UINT8_MAX))

/* Each 128 bits of an unpack, `n` lanes, alternate between a and b from lane `first` on. */
#define QC_UNPACKED(lane, n, first)                                                                \
  (i & 1 ? &QC_B : &QC_A)->lane[i - i % (n) + (first) + i % (n) / 2]
QC_BINARY(_mm512_unpacklo_epi8, u8, QC_UNPACKED(u8, 16, 0))
QC_BINARY(_mm512_unpackhi_epi8, u8, QC_UNPACKED(u8, 16, 8))
QC_BINARY(_mm512_unpacklo_epi16, i16, QC_UNPACKED(i16, 8, 0))
QC_BINARY(_mm512_unpackhi_epi16, i16, QC_UNPACKED(i16, 8, 4))

QC_BINARY(_mm512_permutexvar_epi32, i32, QC_B.i32[QC_A.i32[i] & 15])
QC_MODEL(__m512i, _mm512_mask_shuffle_epi32, (__m512i a, __mmask16 mask, __m512i b, int order), i32,
         mask >> i & 1 ? QC_B.i32[i - i % 4 + (order >> 2 * (i % 4) & 3)] : QC_A.i32[i])

#define QC_MODELS_OF_WIDTH(bits, n)                                                                \
  QC_MODEL(__m512i, _mm512_permutex2var_epi##bits, (__m512i a, __m512i index, __m512i b), i##bits, \
           (QC_MODEL_OF(index).i##bits[i] & n ? &QC_B : &QC_A)                                     \
               ->i##bits[QC_MODEL_OF(index).i##bits[i] & (n - 1)])                                 \
  QC_MODEL(__m512i, _mm512_mask_blend_epi##bits, (__mmask##n mask, __m512i a, __m512i b), i##bits, \
           (mask >> i & 1 ? &QC_B : &QC_A)->i##bits[i])                                            \
  static inline __attribute__((unused)) __mmask##n _mm512_test_epi##bits##_mask(__m512i a,         \
                                                                                __m512i b) {       \
    uint64_t mask = 0;                                                                             \
    for (int i = 0; i < n; ++i)                                                                    \
      mask |= (uint64_t)((QC_A.i##bits[i] & QC_B.i##bits[i]) != 0) << i;                           \
    return (__mmask##n)mask;                                                                       \
  }
QC_MODELS_OF_WIDTH(8, 64)
QC_MODELS_OF_WIDTH(16, 32)
QC_MODELS_OF_WIDTH(32, 16)
