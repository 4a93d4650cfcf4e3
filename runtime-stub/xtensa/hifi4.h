/* HiFi 4: vectors of 4 lanes, in two registers. Tested on C models only; never run on the core. */

#ifdef QC_INSTRUCTION_MODELS
#include "hifi4-models.h"
#else
#include <xtensa/config/core-isa.h>
#if !XCHAL_HAVE_HIFI4
#error "compile this file with xt-clang for a core with HiFi 4"
#endif
/* Despite its name, this declares the intrinsics of whichever HiFi the core has. */
#include <xtensa/tie/xt_hifi2.h>
#endif

#define QC_LANES 4
#define QC_LANE_NUMBERS ((qc_i32){0, 1, 2, 3})
typedef int32_t qc_i32 __attribute__((vector_size(16)));
typedef uint32_t qc_u32 __attribute__((vector_size(16)));
typedef float qc_f32 __attribute__((vector_size(16)));

/* A register's first lane in memory is the one that intrinsics call H, or 3. */
typedef union {
  qc_i32 lanes;
  ae_int32x2 halves[2];
} qc_registers;

QC_INLINE ae_int32x2 qc_half(qc_i32 x, int i) { return (qc_registers){.lanes = x}.halves[i]; }

QC_INLINE qc_i32 qc_join(ae_int32x2 first, ae_int32x2 second) {
  qc_registers x;
  x.halves[0] = first;
  x.halves[1] = second;
  return x.lanes;
}

#define QC_OWN_WRAPPING
#define QC_OWN_ACCUMULATE
#define QC_DEFINE_BINARY(name, instruction)                                                        \
  QC_INLINE qc_i32 name(qc_i32 a, qc_i32 b) {                                                      \
    return qc_join(instruction(qc_half(a, 0), qc_half(b, 0)),                                      \
                   instruction(qc_half(a, 1), qc_half(b, 1)));                                     \
  }
QC_DEFINE_BINARY(qc_add_i32, AE_ADD32)
QC_DEFINE_BINARY(qc_accumulate, AE_ADD32)
QC_DEFINE_BINARY(qc_sub_i32, AE_SUB32)
QC_DEFINE_BINARY(qc_mul_i32, AE_MULP32X2)
QC_DEFINE_BINARY(qc_max_i32, AE_MAX32)
QC_DEFINE_BINARY(qc_min_i32, AE_MIN32)
QC_DEFINE_BINARY(qc_mul_high, AE_MULFP32X2RAS)

/* An instruction shifts both lanes of a register alike, so lanes that may differ take one each. */
#define QC_OWN_SHIFTS
#define QC_DEFINE_SHIFT(name, instruction)                                                         \
  QC_INLINE ae_int32x2 name##_half(ae_int32x2 x, int first, int second) {                          \
    if (__builtin_constant_p(first == second) && first == second)                                  \
      return instruction(x, first);                                                                \
    return AE_SEL32_HL(instruction(x, first), instruction(x, second));                             \
  }                                                                                                \
  QC_INLINE qc_i32 name(qc_i32 x, qc_i32 bits) {                                                   \
    return qc_join(name##_half(qc_half(x, 0), bits[0], bits[1]),                                   \
                   name##_half(qc_half(x, 1), bits[2], bits[3]));                                  \
  }
QC_DEFINE_SHIFT(qc_shift_left, AE_SLAA32)
QC_DEFINE_SHIFT(qc_shift_right, AE_SRAA32)

/* The only load of bytes puts each at the top of an int16. */
QC_INLINE ae_int16x4 qc_load_four(const int8_t *from, int is_signed) {
  const ae_int16x4 x = AE_SRAI16(AE_L8X4F_I(from, 0), 8);
  return is_signed ? x : AE_AND16(x, AE_MOVDA16(255));
}

QC_INLINE qc_i32 qc_widen_bytes(const int8_t *from, int is_signed) {
  const ae_int16x4 x = qc_load_four(from, is_signed);
  return qc_join(AE_SEXT32X2D16_32(x), AE_SEXT32X2D16_10(x));
}

/* No instruction stores bytes from a vector. */
QC_INLINE void qc_narrow_bytes(int8_t *to, qc_i32 x, int count, int offset, int low, int high) {
  x = qc_min_i32(qc_max_i32(x, (qc_i32){0} + low), (qc_i32){0} + high);
  if (offset != 0)
    x = qc_add_i32(x, (qc_i32){0} + offset);
  for (int i = 0; i < count; ++i)
    to[i] = (int8_t)(i % 2 ? AE_MOVAD32_L(qc_half(x, i / 2)) : AE_MOVAD32_H(qc_half(x, i / 2)));
}

/* Loads of bytes must be aligned, but a stream of stores need not be. */
#define QC_DEFINE_STAGE(suffix, type, is_signed)                                                   \
  QC_INLINE void qc_stage_##suffix(int16_t *to, ptrdiff_t count, const type *from) {               \
    for (; count > 0 && (uintptr_t)from % 4 != 0; --count)                                         \
      *to++ = *from++;                                                                             \
    if (count >= 4) {                                                                              \
      ae_int16x4 *stream = (ae_int16x4 *)(void *)to;                                               \
      ae_valign pending = AE_ZALIGN64();                                                           \
      for (; count >= 4; count -= 4, from += 4, to += 4)                                           \
        AE_SA16X4_IP(qc_load_four((const int8_t *)from, is_signed), pending, stream);              \
      AE_SA64POS_FP(pending, stream);                                                              \
    }                                                                                              \
    for (; count > 0; --count)                                                                     \
      *to++ = *from++;                                                                             \
  }
QC_DEFINE_STAGE(i8, int8_t, 1)
QC_DEFINE_STAGE(u8, uint8_t, 0)
#define qc_widen_weights qc_stage_i8

typedef ae_int16x4 qc_inputs;
/* Four weights for each of four filters, or, in `a` alone, one weight for each of four channels. */
typedef struct {
  ae_int16x4 a, b, c, d;
} qc_weights;
typedef struct {
  ae_int64 a, b, c, d;
} qc_sums;

QC_INLINE qc_inputs qc_broadcast_inputs(const int16_t *from) {
  return AE_L16X4_I((const ae_int16x4 *)(const void *)from, 0);
}

/* These weights stay at 256 times their value, which saves a shift for each load. */
QC_INLINE qc_weights qc_load_filters(const int8_t *from) {
  return (qc_weights){AE_L8X4F_I(from, 0), AE_L8X4F_I(from + 4, 0), AE_L8X4F_I(from + 8, 0),
                      AE_L8X4F_I(from + 12, 0)};
}

QC_INLINE qc_sums qc_zero_sums(void) {
  return (qc_sums){AE_ZERO64(), AE_ZERO64(), AE_ZERO64(), AE_ZERO64()};
}

QC_INLINE qc_sums qc_dot_filters(qc_sums sums, qc_inputs inputs, qc_weights weights) {
  AE_MULAAAAQ16(sums.a, inputs, weights.a);
  AE_MULAAAAQ16(sums.b, inputs, weights.b);
  AE_MULAAAAQ16(sums.c, inputs, weights.c);
  AE_MULAAAAQ16(sums.d, inputs, weights.d);
  return sums;
}

/* The high word after a left shift of 24 is a 256th of the sum. */
QC_INLINE qc_i32 qc_finish_sums(qc_sums sums) {
  return qc_join(AE_TRUNCA32X2F64S(sums.a, sums.b, 24), AE_TRUNCA32X2F64S(sums.c, sums.d, 24));
}

/* A pixel's channels may start anywhere. */
QC_INLINE qc_inputs qc_load_inputs(const int16_t *from) {
  const ae_int16x4 *stream = (const ae_int16x4 *)(const void *)from;
  ae_valign primed = AE_LA64_PP(stream);
  ae_int16x4 x;
  AE_LA16X4_IP(x, primed, stream);
  return x;
}

QC_INLINE qc_weights qc_load_channels(const int16_t *from) {
  const ae_int16x4 x = qc_broadcast_inputs(from);
  return (qc_weights){x, x, x, x};
}

QC_INLINE qc_i32 qc_dot_channels(qc_i32 sums, qc_inputs inputs, qc_weights weights) {
  ae_int32x2 first = qc_half(sums, 0), second = qc_half(sums, 1);
  AE_MULA16X4(first, second, inputs, weights.a);
  return qc_join(first, second);
}

/* Only a depthwise conv has widened weights, and sums in an ordinary vector. */
#define qc_load_weights(from)                                                                      \
  __builtin_choose_expr(sizeof *(from) == 2, qc_load_channels, qc_load_filters)(from)
#define qc_dot(sums, ...)                                                                          \
  __builtin_choose_expr(sizeof(sums) == sizeof(qc_i32), qc_dot_channels,                           \
                        qc_dot_filters)(sums, __VA_ARGS__)
