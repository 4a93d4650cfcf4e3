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

QC_INLINE qc_i32 qc_mul_high(qc_i32 a, qc_i32 b) {
  return (qc_i32)vqrdmulhq_s32((int32x4_t)a, (int32x4_t)b);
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

/* Right in the low byte of each lane. Saturating narrows need no registers for their bounds. */
QC_INLINE int32x4_t qc_clamp_sum(int32x4_t x, int offset, int min, int max) {
  if (offset != 0)
    __asm__("vqadd.s32 %q0, %q1, %2" : "=w"(x) : "w"(x), "r"(offset));
  if (min != INT8_MIN || max != INT8_MAX)
    return vminq_s32(vmaxq_s32(x, vdupq_n_s32(min)), vdupq_n_s32(max));
  __asm__("vqmovnb.s32 %q0, %q0\n\tvqmovnb.s16 %q0, %q0" : "+w"(x));
  return x;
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
    const int32x4_t codes = qc_clamp_sum((int32x4_t)x, zero_point, min, max);                      \
    if (count == 4)                                                                                \
      vstrbq_s32((int8_t *)to, codes);                                                             \
    else                                                                                           \
      vstrbq_p_s32((int8_t *)to, codes, vctp32q((uint32_t)count));                                 \
  }
QC_DEFINE_BYTES(i8, int8_t, s32)
QC_DEFINE_BYTES(u8, uint8_t, u32)

/* A loop with a predicated tail; `step` makes q0 from the 16 bytes at %1, or from %3. */
#define QC_FOR_BYTES(to, from, count, value, before, step)                                         \
  __asm__ volatile(before "wlstp.8 lr, %2, 2f\n"                                                   \
                          "1:\t" step "vstrb.8 q0, [%0], #16\n\t"                                  \
                          "letp lr, 1b\n"                                                          \
                          "2:"                                                                     \
                   : "+&r"(to), "+&r"(from)                                                        \
                   : "r"(count), "r"(value)                                                        \
                   : "lr", "q0", "q1", "memory")

#undef qc_copy_run
QC_INLINE void qc_copy_run(void *to, const void *from, size_t bytes) {
  if (__builtin_constant_p(bytes) && bytes <= 16)
    qc_copy_bytes(to, from, bytes);
  else
    QC_FOR_BYTES(to, from, bytes, bytes, "", "vldrb.8 q0, [%1], #16\n\t");
}

#undef qc_fill_run
QC_INLINE void qc_fill_run(void *to, int value, size_t bytes) {
  const void *unused = to;
  QC_FOR_BYTES(to, unused, bytes, value, "vdup.8 q0, %3\n\t", "");
}

QC_INLINE void qc_stage_u8(int8_t *to, ptrdiff_t count, const uint8_t *from) {
  QC_FOR_BYTES(to, from, count, 128, "vdup.8 q1, %3\n\t",
               "vldrb.8 q0, [%1], #16\n\tveor q0, q0, q1\n\t");
}

#define QC_SUM_REGISTER "+w"

typedef int8x16_t qc_inputs;
typedef struct {
  int8x16_t a, b, c, d;
} qc_weights;
typedef struct {
  int32_t a, b, c, d;
} qc_sums;

/* A tile takes every register, so its steps are volatile, and stay in their order. */
typedef int8_t qc_any_bytes __attribute__((vector_size(16), aligned(1), may_alias));
QC_INLINE qc_inputs qc_broadcast_inputs(const int8_t *from) {
  return (qc_inputs) * (const volatile qc_any_bytes *)from;
}

/* Loads of words reach four times as far from their base register as loads of bytes. */
QC_INLINE qc_weights qc_load_weights(const int8_t *from) {
  const volatile int32x4_t *words = (const volatile int32x4_t *)(const void *)from;
  const int32x4_t a = words[0], b = words[1], c = words[2], d = words[3];
  return (qc_weights){(int8x16_t)a, (int8x16_t)b, (int8x16_t)c, (int8x16_t)d};
}

QC_INLINE qc_sums qc_zero_sums(void) { return (qc_sums){0, 0, 0, 0}; }
QC_INLINE qc_i32 qc_finish_sums(qc_sums sums) { return (qc_i32){sums.a, sums.b, sums.c, sums.d}; }

/* VMLADAVA needs an even register. The first dot of a sum need not clear it. */
QC_INLINE int32_t qc_dot_lane(int32_t sum, int8x16_t inputs, int8x16_t weights) {
  if (__builtin_constant_p(sum) && sum == 0)
    __asm__ volatile("vmladav.s8 %0, %q1, %q2" : "=Te"(sum) : "w"(inputs), "w"(weights));
  else
    __asm__ volatile("vmladava.s8 %0, %q1, %q2" : "+Te"(sum) : "w"(inputs), "w"(weights));
  return sum;
}

QC_INLINE qc_sums qc_dot(qc_sums sums, qc_inputs inputs, qc_weights weights) {
  sums.a = qc_dot_lane(sums.a, inputs, weights.a);
  sums.b = qc_dot_lane(sums.b, inputs, weights.b);
  sums.c = qc_dot_lane(sums.c, inputs, weights.c);
  sums.d = qc_dot_lane(sums.d, inputs, weights.d);
  return sums;
}
