/* Helium: vectors of 4 lanes. A dot is a VMLADAVA for each lane: 16 int8 inputs by 16 weights. */

#if !defined(__ARM_FEATURE_MVE) || !(__ARM_FEATURE_MVE & 2)
#error "compile this file for Helium with floats, as with -mcpu=cortex-m55 -mfloat-abi=hard"
#endif

#include <arm_mve.h>

#define QC_LANES 4
#define QC_LANE_NUMBERS ((qc_i32){0, 1, 2, 3})
typedef int32_t qc_i32 __attribute__((vector_size(16)));
typedef uint32_t qc_u32 __attribute__((vector_size(16)));
typedef float qc_f32 __attribute__((vector_size(16)));

/* Hides a value from the optimiser, so that it is never fused into a multiply-add. */
QC_INLINE qc_f32 qc_opaque(qc_f32 x) {
  __asm__("" : "+w"(x));
  return x;
}

QC_INLINE qc_i32 qc_max_i32(qc_i32 a, qc_i32 b) {
  return (qc_i32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}
QC_INLINE qc_i32 qc_min_i32(qc_i32 a, qc_i32 b) {
  return (qc_i32)vminq_s32((int32x4_t)a, (int32x4_t)b);
}

/* VMAXNM would drop a NaN. */
QC_INLINE qc_f32 qc_max_f32(qc_f32 a, qc_f32 b) { return vpselq_f32(a, b, vcmpgtq_f32(a, b)); }
QC_INLINE qc_f32 qc_min_f32(qc_f32 a, qc_f32 b) { return vpselq_f32(a, b, vcmpgtq_f32(b, a)); }
QC_INLINE qc_i32 qc_round(qc_f32 x) { return (qc_i32)vcvtnq_s32_f32(x); }

QC_INLINE qc_i32 qc_permute(qc_i32 x, qc_i32 lanes) {
  return (qc_i32){x[lanes[0]], x[lanes[1]], x[lanes[2]], x[lanes[3]]};
}

QC_INLINE qc_i32 qc_mul_high(qc_i32 a, qc_i32 b, int shift) {
  return (qc_i32)vqrdmulhq_s32((int32x4_t)a, (int32x4_t)b) >> (shift - 31);
}

QC_INLINE qc_i32 qc_rounding_shift(qc_i32 x, qc_i32 exponent) {
  return (qc_i32)vrshlq_s32((int32x4_t)x, (int32x4_t)exponent);
}

QC_INLINE qc_i32 qc_load_bytes(const void *from, ptrdiff_t count) {
  const int32_t *words = (const int32_t *)from;
  return (qc_i32)(count == 16 ? vldrwq_s32(words) : vldrwq_z_s32(words, vctp8q((uint32_t)count)));
}

QC_INLINE void qc_store_bytes(void *to, qc_i32 x, ptrdiff_t count) {
  if (count == 16)
    vstrwq_s32((int32_t *)to, (int32x4_t)x);
  else
    vstrwq_p_s32((int32_t *)to, (int32x4_t)x, vctp8q((uint32_t)count));
}

QC_INLINE qc_i32 qc_lookup_i32(const int32_t *table, qc_i32 index) {
  return (qc_i32)vldrwq_gather_shifted_offset_s32(table, (uint32x4_t)(index & 255));
}

#define QC_DEFINE_BYTES(suffix, type, lane)                                                        \
  QC_INLINE qc_i32 qc_load_##suffix(const type *from, int count) {                                 \
    return (qc_i32)(count == 4 ? vldrbq_##lane(from)                                               \
                               : vldrbq_z_##lane(from, vctp32q((uint32_t)count)));                 \
  }                                                                                                \
  QC_INLINE qc_i32 qc_lookup_##suffix(const type *table, qc_i32 index) {                           \
    return (qc_i32)vldrbq_gather_offset_##lane(table, (uint32x4_t)(index & 255));                  \
  }                                                                                                \
  QC_INLINE void qc_narrow_##suffix(type *to, qc_i32 x, int count, int zero_point, int min,        \
                                    int max) {                                                     \
    int32x4_t codes = zero_point ? vqaddq_n_s32((int32x4_t)x, zero_point) : (int32x4_t)x;          \
    codes = vminq_s32(vmaxq_s32(codes, vdupq_n_s32(min)), vdupq_n_s32(max));                       \
    if (count == 4)                                                                                \
      vstrbq_s32((int8_t *)to, codes);                                                             \
    else                                                                                           \
      vstrbq_p_s32((int8_t *)to, codes, vctp32q((uint32_t)count));                                 \
  }
QC_DEFINE_BYTES(i8, int8_t, s32)
QC_DEFINE_BYTES(u8, uint8_t, u32)

QC_INLINE void qc_stage_u8(int8_t *to, ptrdiff_t count, const uint8_t *from) {
  for (; count > 0; count -= 16, from += 16, to += 16) {
    const mve_pred16_t some = vctp8q((uint32_t)count);
    vstrbq_p_u8((uint8_t *)to, veorq_u8(vldrbq_z_u8(from, some), vdupq_n_u8(128)), some);
  }
}

typedef int8x16_t qc_inputs;
typedef const int32_t *qc_weights;
typedef struct {
  int32_t a, b, c, d;
} qc_sums;

QC_INLINE qc_inputs qc_broadcast_inputs(const int8_t *from) { return vldrbq_s8(from); }
/* Loads of words reach four times as far from their base register as loads of bytes. */
QC_INLINE qc_weights qc_load_weights(const int8_t *from) {
  return (const int32_t *)(const void *)from;
}
QC_INLINE qc_sums qc_zero_sums(void) { return (qc_sums){0, 0, 0, 0}; }
QC_INLINE qc_i32 qc_finish_sums(qc_sums sums) { return (qc_i32){sums.a, sums.b, sums.c, sums.d}; }

QC_INLINE qc_sums qc_dot(qc_sums sums, qc_inputs inputs, qc_weights weights) {
  sums.a = vmladavaq_s8(sums.a, inputs, (int8x16_t)vldrwq_s32(weights));
  sums.b = vmladavaq_s8(sums.b, inputs, (int8x16_t)vldrwq_s32(weights + 4));
  sums.c = vmladavaq_s8(sums.c, inputs, (int8x16_t)vldrwq_s32(weights + 8));
  sums.d = vmladavaq_s8(sums.d, inputs, (int8x16_t)vldrwq_s32(weights + 12));
  return sums;
}
