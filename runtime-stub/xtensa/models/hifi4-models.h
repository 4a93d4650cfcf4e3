/* C models of the HiFi 4 intrinsics that hifi4.h uses. Each counts itself, reads the bytes that the
 * instruction would, and aborts on an address that the instruction does not take.
 * Lanes are in the order of memory: H before L, and 3 before 0. */

#pragma once

#include <stdint.h>
#include <string.h>

long qc_modelled_instructions __attribute__((weak));

typedef struct {
  int16_t lane[4];
} ae_int16x4;
typedef struct {
  int32_t lane[2];
} ae_int32x2;
typedef struct {
  int64_t value;
} ae_int64;
/* The bytes between a stream's address and the multiple of 8 beside it. */
typedef struct {
  char bytes[8];
  size_t count;
} ae_valign;

#define QC_MODEL static inline __attribute__((unused))

QC_MODEL void qc_require(int condition) {
  if (!condition)
    __builtin_abort();
}

QC_MODEL void qc_read(void *to, const void *from, size_t bytes) {
  qc_require((uintptr_t)from % bytes == 0);
  memcpy(to, from, bytes);
}

QC_MODEL int qc_bits(int bits) { return qc_require(bits >= 0 && bits < 32), bits; }
QC_MODEL int64_t qc_saturate(int64_t x) {
  return x < INT32_MIN ? INT32_MIN : x > INT32_MAX ? INT32_MAX : x;
}

/* Defines `name` to give, in each lane `i`, the low bits of `expression`. */
#define QC_LANEWISE(type, name, parameters, expression)                                            \
  QC_MODEL type name parameters {                                                                  \
    type r;                                                                                        \
    ++qc_modelled_instructions;                                                                    \
    for (int i = 0; i < (int)(sizeof r / sizeof r.lane[0]); ++i)                                   \
      r.lane[i] = (__typeof__(r.lane[0]))(expression);                                             \
    return r;                                                                                      \
  }
#define QC_A ((int64_t)a.lane[i])
#define QC_B ((int64_t)b.lane[i])
#define QC_BINARY(name, expression)                                                                \
  QC_LANEWISE(ae_int32x2, name, (ae_int32x2 a, ae_int32x2 b), expression)

QC_BINARY(AE_ADD32, QC_A + QC_B)
QC_BINARY(AE_SUB32, QC_A - QC_B)
QC_BINARY(AE_MULP32X2, (QC_A * QC_B))
QC_BINARY(AE_MAX32, QC_A > QC_B ? QC_A : QC_B)
QC_BINARY(AE_MIN32, QC_A < QC_B ? QC_A : QC_B)
QC_BINARY(AE_MULFP32X2RAS, qc_saturate((QC_A * QC_B + (1 << 30)) >> 31))
QC_BINARY(AE_SEL32_HL, i == 0 ? QC_A : QC_B)
/* A lane that a kernel discards may have any shift. If one mattered, the junk would show. */
#define QC_SHIFT(name, expression)                                                                 \
  QC_LANEWISE(ae_int32x2, name, (ae_int32x2 a, int bits),                                          \
              bits >= 0 && bits < 32 ? (expression) : 0x5a5a5a5a)
QC_SHIFT(AE_SLAA32, (uint64_t)QC_A << bits)
QC_SHIFT(AE_SRAA32, QC_A >> bits)
QC_LANEWISE(ae_int32x2, AE_SEXT32X2D16_32, (ae_int16x4 a), a.lane[i])
QC_LANEWISE(ae_int32x2, AE_SEXT32X2D16_10, (ae_int16x4 a), a.lane[i + 2])
QC_LANEWISE(ae_int32x2, AE_TRUNCA32X2F64S, (ae_int64 a, ae_int64 b, int bits),
            qc_saturate((i == 0 ? a : b).value >> (32 - qc_bits(bits))))
QC_LANEWISE(ae_int16x4, AE_SRAI16, (ae_int16x4 a, int bits), QC_A >> qc_bits(bits))
QC_LANEWISE(ae_int16x4, AE_AND16, (ae_int16x4 a, ae_int16x4 b), (QC_A & QC_B))
QC_LANEWISE(ae_int16x4, AE_MOVDA16, (int x), x)

QC_MODEL int AE_MOVAD32_H(ae_int32x2 a) { return ++qc_modelled_instructions, a.lane[0]; }
QC_MODEL int AE_MOVAD32_L(ae_int32x2 a) { return ++qc_modelled_instructions, a.lane[1]; }
QC_MODEL ae_int64 AE_ZERO64(void) { return ++qc_modelled_instructions, (ae_int64){0}; }

#define AE_MULAAAAQ16(sum, a, b) qc_mulaaaaq16(&(sum), a, b)
QC_MODEL void qc_mulaaaaq16(ae_int64 *sum, ae_int16x4 a, ae_int16x4 b) {
  ++qc_modelled_instructions;
  for (int i = 0; i < 4; ++i)
    sum->value += QC_A * QC_B;
}

#define AE_MULA16X4(first, second, a, b) qc_mula16x4(&(first), &(second), a, b)
QC_MODEL void qc_mula16x4(ae_int32x2 *first, ae_int32x2 *second, ae_int16x4 a, ae_int16x4 b) {
  ++qc_modelled_instructions;
  for (int i = 0; i < 4; ++i) {
    int32_t *sum = &(i < 2 ? first : second)->lane[i % 2];
    *sum = (int32_t)(*sum + QC_A * QC_B);
  }
}

QC_MODEL ae_int16x4 AE_L8X4F_I(const int8_t *from, int offset) {
  int8_t bytes[4];
  ae_int16x4 r;
  ++qc_modelled_instructions;
  qc_read(bytes, from + offset, 4);
  for (int i = 0; i < 4; ++i)
    r.lane[i] = (int16_t)(bytes[i] * 256);
  return r;
}

QC_MODEL ae_int16x4 AE_L16X4_I(const ae_int16x4 *from, int offset) {
  ae_int16x4 r;
  ++qc_modelled_instructions;
  qc_read(&r, (const char *)from + offset, 8);
  return r;
}

/* Streams reach any even address, through the aligned 8 bytes around it. */
QC_MODEL size_t qc_skew(const void *address) {
  qc_require((uintptr_t)address % 2 == 0);
  return (uintptr_t)address % 8;
}

QC_MODEL ae_valign AE_LA64_PP(const void *from) {
  ae_valign primed = {{0}, qc_skew(from)};
  ++qc_modelled_instructions;
  qc_read(primed.bytes, (const char *)from - primed.count, 8);
  return primed;
}

#define AE_LA16X4_IP(x, primed, from) ((x) = qc_la16x4(&(primed), (from)++))
QC_MODEL ae_int16x4 qc_la16x4(ae_valign *primed, const void *from) {
  const size_t skew = qc_skew(from);
  char both[16];
  ae_int16x4 r;
  ++qc_modelled_instructions;
  qc_require(skew == primed->count);
  memcpy(both, primed->bytes, 8);
  qc_read(both + 8, (const char *)from + (8 - skew) % 8, 8);
  memcpy(&r, both + (skew ? skew : 8), 8);
  memcpy(primed->bytes, both + 8, 8);
  return r;
}

QC_MODEL ae_valign AE_ZALIGN64(void) { return ++qc_modelled_instructions, (ae_valign){{0}, 0}; }

#define AE_SA64POS_FP(pending, to) qc_sa64pos(&(pending), to)
QC_MODEL void qc_sa64pos(ae_valign *pending, void *to) {
  ++qc_modelled_instructions;
  memcpy((char *)to - pending->count, pending->bytes, pending->count);
  pending->count = 0;
}

/* What lies past a multiple of 8 waits for the next store, or for the flush. */
#define AE_SA16X4_IP(x, pending, to) qc_sa16x4(x, &(pending), (to)++)
QC_MODEL void qc_sa16x4(ae_int16x4 x, ae_valign *pending, void *to) {
  qc_sa64pos(pending, to);
  pending->count = qc_skew(to);
  memcpy(to, &x, 8 - pending->count);
  memcpy(pending->bytes, (const char *)&x + 8 - pending->count, pending->count);
}
