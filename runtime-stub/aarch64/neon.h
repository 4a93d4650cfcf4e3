/* Vectors of 4 lanes, in Neon. The header of a dot instruction follows. */

#ifndef __aarch64__
#error "compile this file for AArch64"
#endif

#include <arm_neon.h>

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

/* Where either is NaN, these give the second, which FMAX does not. */
QC_INLINE qc_f32 qc_max_f32(qc_f32 a, qc_f32 b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
QC_INLINE qc_f32 qc_min_f32(qc_f32 a, qc_f32 b) { return vbslq_f32(vcgtq_f32(b, a), a, b); }
QC_INLINE qc_i32 qc_round(qc_f32 x) { return (qc_i32)vcvtnq_s32_f32(x); }

#define QC_OWN_SQRT
QC_INLINE qc_f32 qc_sqrt(qc_f32 x) { return vsqrtq_f32(x); }

QC_INLINE qc_i32 qc_permute(qc_i32 x, qc_i32 lanes) {
  return (qc_i32){x[lanes[0]], x[lanes[1]], x[lanes[2]], x[lanes[3]]};
}

QC_INLINE qc_i32 qc_mul_high(qc_i32 a, qc_i32 b) {
  return (qc_i32)vqrdmulhq_s32((int32x4_t)a, (int32x4_t)b);
}
QC_INLINE qc_i32 qc_rounding_shift(qc_i32 x, qc_i32 exponent) {
  return (qc_i32)vrshlq_s32((int32x4_t)x, (int32x4_t)exponent);
}

QC_INLINE qc_i32 qc_load_bytes(const void *from, ptrdiff_t count) {
  qc_i32 x = {0};
  qc_copy_bytes(&x, from, (size_t)count);
  return x;
}

QC_INLINE void qc_store_bytes(void *to, qc_i32 x, ptrdiff_t count) {
  qc_copy_bytes(to, &x, (size_t)count);
}

#define QC_LOOK_UP(table, index)                                                                   \
  ((qc_i32){table[index[0] & 255], table[index[1] & 255], table[index[2] & 255],                   \
            table[index[3] & 255]})
QC_INLINE qc_i32 qc_lookup_i32(const int32_t *table, qc_i32 index) {
  return QC_LOOK_UP(table, index);
}

QC_INLINE void qc_translate(void *to, const void *from, const void *table, int count) {
  const uint8_t *entries = (const uint8_t *)table;
  const uint8x16_t x = (uint8x16_t)qc_load_bytes(from, count);
  uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(entries), x);
  found = vqtbx4q_u8(found, vld1q_u8_x4(entries + 64), x ^ 64);
  found = vqtbx4q_u8(found, vld1q_u8_x4(entries + 128), x ^ 128);
  found = vqtbx4q_u8(found, vld1q_u8_x4(entries + 192), x ^ 192);
  qc_store_bytes(to, (qc_i32)found, count);
}

QC_INLINE int16x8_t qc_halve(qc_i32 a, qc_i32 b, int offset) {
  const int16x8_t both = vqmovn_high_s32(vqmovn_s32((int32x4_t)a), (int32x4_t)b);
  return offset == 0 ? both : vqaddq_s16(both, vdupq_n_s16((int16_t)offset));
}

/* After a ReLU, int8 mostly has this zero point, which one flip of the sign bits adds. */
QC_INLINE qc_i32 qc_narrow_from_lowest(qc_i32 a, qc_i32 b, qc_i32 c, qc_i32 d, int count) {
  const int16x8_t ab = qc_halve(a, b, 0);
  return (qc_i32)(vqmovun_high_s16(vqmovun_s16(ab), count > 8 ? qc_halve(c, d, 0) : ab) ^ 128);
}

#define QC_DEFINE_BYTES(suffix, type, lane, wide, vector, narrow, lowest, highest)                 \
  QC_INLINE qc_i32 qc_load_##suffix(const type *from, int count) {                                 \
    return (qc_i32)vmovl_##wide(                                                                   \
        vget_low_##wide(vmovl_##lane(vget_low_##lane((vector)qc_load_bytes(from, count)))));       \
  }                                                                                                \
  QC_INLINE qc_i32 qc_lookup_##suffix(const type *table, qc_i32 index) {                           \
    return QC_LOOK_UP(table, index);                                                               \
  }                                                                                                \
  QC_INLINE void qc_narrow4_##suffix(type *to, qc_i32 a, qc_i32 b, qc_i32 c, qc_i32 d, int count,  \
                                     int zero_point, int min, int max) {                           \
    const int16x8_t ab = qc_halve(a, b, zero_point);                                               \
    vector bytes =                                                                                 \
        narrow##_high_s16(narrow##_s16(ab), count > 8 ? qc_halve(c, d, zero_point) : ab);          \
    if ((lowest) < 0 && zero_point == (lowest))                                                    \
      bytes = (vector)qc_narrow_from_lowest(a, b, c, d, count);                                    \
    if (min > (lowest))                                                                            \
      bytes = vmaxq_##lane(bytes, vdupq_n_##lane((type)min));                                      \
    if (max < (highest))                                                                           \
      bytes = vminq_##lane(bytes, vdupq_n_##lane((type)max));                                      \
    qc_store_bytes(to, (qc_i32)bytes, count);                                                      \
  }                                                                                                \
  QC_INLINE void qc_narrow_##suffix(type *to, qc_i32 x, int count, int zero_point, int min,        \
                                    int max) {                                                     \
    qc_narrow4_##suffix(to, x, x, x, x, count, zero_point, min, max);                              \
  }
QC_DEFINE_BYTES(i8, int8_t, s8, s16, int8x16_t, vqmovn, INT8_MIN, INT8_MAX)
QC_DEFINE_BYTES(u8, uint8_t, u8, u16, uint8x16_t, vqmovun, 0, UINT8_MAX)

/* Runs `block` on 16 or 8 elements from `i` on, or else `single` on one. A last block that would be
 * partial overlaps the one before it. */
#define QC_FOR_BLOCKS(count, block, half, single)                                                  \
  for (ptrdiff_t i = 0; (count) < 8 && i < (count); ++i)                                           \
    single;                                                                                        \
  for (ptrdiff_t next = 0; (count) >= 8 && (count) < 16 && next < (count); next += 8) {            \
    const ptrdiff_t i = qc_min_index(next, (count) - 8);                                           \
    half;                                                                                          \
  }                                                                                                \
  for (ptrdiff_t i = 0; i + 16 <= (count); i += 16)                                                \
    block;                                                                                         \
  if ((count) > 16 && (count) % 16 != 0) {                                                         \
    const ptrdiff_t i = (count) - 16;                                                              \
    block;                                                                                         \
  }

/* A byte as int8; `flip` is the sign bit for uint8. */
#define QC_BYTES(from, flip) veorq_s8(vld1q_s8((const int8_t *)(from)), vdupq_n_s8(flip))
#define QC_HALF(from, flip) veor_s8(vld1_s8((const int8_t *)(from)), vdup_n_s8(flip))
#define QC_BYTE(from, flip) (int8_t)(*(from) ^ (flip))

QC_INLINE void qc_stage_u8(int8_t *to, ptrdiff_t count, const uint8_t *from){
    QC_FOR_BLOCKS(count, vst1q_s8(to + i, QC_BYTES(from + i, INT8_MIN)),
                  vst1_s8(to + i, QC_HALF(from + i, INT8_MIN)),
                  to[i] = QC_BYTE(from + i, INT8_MIN))}

/* Rows are short, and a call would cost a tile its registers. */
#undef qc_copy_run
QC_INLINE void qc_copy_run(void *to, const void *from, size_t bytes) {
  int8_t *out = (int8_t *)to;
  const int8_t *in = (const int8_t *)from;
  if (__builtin_constant_p(bytes) && bytes <= 64) {
    qc_copy_bytes(to, from, bytes);
    return;
  }
  QC_FOR_BLOCKS((ptrdiff_t)bytes, vst1q_s8(out + i, (int8x16_t)qc_opaque((qc_f32)vld1q_s8(in + i))),
                vst1_s8(out + i, vld1_s8(in + i)), out[i] = in[i])
}
