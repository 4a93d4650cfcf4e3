/* C models of the macros of pie.h. Each counts itself and touches the bytes that the instruction
 * would. Where the core would silently clear an address's low bits, a model aborts. */

#pragma once

#include <stdint.h>
#include <string.h>

long qc_modelled_instructions __attribute__((weak));

typedef union {
  int8_t s8[16];
  int16_t s16[8];
  int32_t s32[4];
} qc_register;

static struct {
  qc_register q[8];
  int64_t accx;
  int32_t qacc[16];
  size_t sar_byte;
} qc_core;

#define QC_MODEL static __attribute__((unused, noinline))

static inline void qc_require(int condition) {
  if (!condition)
    __builtin_abort();
}

static inline int64_t qc_saturate(int64_t x, int bits) {
  const int64_t limit = (int64_t)1 << (bits - 1);
  return x < -limit ? -limit : x >= limit ? limit - 1 : x;
}

/* Counts an access of `bytes` at `pointer`, and then moves the pointer, perhaps out of its buffer.
 */
#define QC_ACCESS(pointer, bytes, step, access)                                                    \
  (++qc_modelled_instructions, qc_require((uintptr_t)(pointer) % (bytes) == 0), access,            \
   (void)((pointer) = (__typeof__(pointer))((uintptr_t)(pointer) + (step))))

/* Fills the register with copies of `bytes` bytes. */
QC_MODEL void qc_load(int q, const void *from, size_t bytes) {
  for (size_t i = 0; i < 16; i += bytes)
    memcpy(qc_core.q[q].s8 + i, from, bytes);
}

QC_MODEL void qc_load_around(int q, const void *from) {
  qc_core.sar_byte = (uintptr_t)from % 16;
  qc_load(q, (const char *)from - qc_core.sar_byte, 16);
}

QC_MODEL void qc_store(int q, void *to) { memcpy(to, &qc_core.q[q], 16); }

#define EE_VLD_128_IP(q, from, step) QC_ACCESS(from, 16, step, qc_load(q, from, 16))
#define EE_LD_128_USAR_IP(q, from, step) QC_ACCESS(from, 1, step, qc_load_around(q, from))
#define EE_VLDBC_32_IP(q, from, step) QC_ACCESS(from, 4, step, qc_load(q, from, 4))
#define EE_VST_128_IP(q, to, step) QC_ACCESS(to, 16, step, qc_store(q, to))

/* Defines `name` to give each lane `i` of register `to` the low bits of `expression`. */
#define QC_LANEWISE(name, parameters, lanes, expression)                                           \
  QC_MODEL void name parameters {                                                                  \
    qc_register r;                                                                                 \
    ++qc_modelled_instructions;                                                                    \
    for (size_t i = 0; i < sizeof r / sizeof r.lanes[0]; ++i)                                      \
      r.lanes[i] = (__typeof__(r.lanes[0]))(expression);                                           \
    qc_core.q[to] = r;                                                                             \
  }
#define QC_A(lanes) ((int64_t)qc_core.q[a].lanes[i])
#define QC_B(lanes) ((int64_t)qc_core.q[b].lanes[i])
#define QC_BINARY(name, ...) QC_LANEWISE(name, (int to, int a, int b), __VA_ARGS__)
#define QC_SHIFT(name, expression)                                                                 \
  QC_LANEWISE(name, (int to, int a, int bits), s32,                                                \
              (qc_require(bits >= 0 && bits < 32), expression))

QC_LANEWISE(EE_ZERO_Q, (int to), s32, 0)
QC_BINARY(EE_SRC_Q, s8,
          qc_core.q[i + qc_core.sar_byte < 16 ? a : b].s8[(i + qc_core.sar_byte) % 16])
QC_BINARY(EE_XORQ, s32, QC_A(s32) ^ QC_B(s32))
QC_BINARY(EE_VADDS_S32, s32, qc_saturate(QC_A(s32) + QC_B(s32), 32))
QC_BINARY(EE_VMAX_S32, s32, QC_A(s32) > QC_B(s32) ? QC_A(s32) : QC_B(s32))
QC_BINARY(EE_VMIN_S32, s32, QC_A(s32) < QC_B(s32) ? QC_A(s32) : QC_B(s32))
QC_BINARY(EE_VCMP_LT_S8, s8, -(QC_A(s8) < QC_B(s8)))
QC_BINARY(EE_VCMP_LT_S16, s16, -(QC_A(s16) < QC_B(s16)))
QC_SHIFT(EE_VSL_32, (uint64_t)QC_A(s32) << bits)
QC_SHIFT(EE_VSR_32, QC_A(s32) >> bits)

/* Zipped, the two registers hold a lane of `a`, then one of `b`, and so on. */
QC_MODEL void qc_zip(int a, int b, size_t width, int undo) {
  const qc_register before[] = {qc_core.q[a], qc_core.q[b]};
  ++qc_modelled_instructions;
  for (size_t zipped = 0; zipped < 32; ++zipped) {
    const size_t lane = zipped / width, apart = lane % 2 * 16 + lane / 2 * width + zipped % width;
    const size_t to = undo ? apart : zipped, from = undo ? zipped : apart;
    qc_core.q[to < 16 ? a : b].s8[to % 16] = before[from / 16].s8[from % 16];
  }
}
#define EE_VZIP_8(a, b) qc_zip(a, b, 1, 0)
#define EE_VZIP_16(a, b) qc_zip(a, b, 2, 0)
#define EE_VUNZIP_8(a, b) qc_zip(a, b, 1, 1)
#define EE_VUNZIP_16(a, b) qc_zip(a, b, 2, 1)

QC_MODEL void qc_add_to_accx(int a, int b) {
  int64_t sum = qc_core.accx;
  for (int i = 0; i < 16; ++i)
    sum += QC_A(s8) * QC_B(s8);
  qc_core.accx = qc_saturate(sum, 40);
}
#define EE_ZERO_ACCX() (++qc_modelled_instructions, (void)(qc_core.accx = 0))
#define EE_VMULAS_S8_ACCX(a, b) (++qc_modelled_instructions, qc_add_to_accx(a, b))
#define EE_VMULAS_S8_ACCX_LD_IP(q, from, step, a, b)                                               \
  (qc_add_to_accx(a, b), EE_VLD_128_IP(q, from, step))
#define RUR_ACCX_0(sum) (++qc_modelled_instructions, (void)((sum) = (int32_t)qc_core.accx))

QC_MODEL void EE_ZERO_QACC(void) {
  ++qc_modelled_instructions;
  memset(qc_core.qacc, 0, sizeof qc_core.qacc);
}

QC_MODEL void EE_VMULAS_S8_QACC(int a, int b) {
  ++qc_modelled_instructions;
  for (int i = 0; i < 16; ++i)
    qc_core.qacc[i] = (int32_t)qc_saturate(qc_core.qacc[i] + QC_A(s8) * QC_B(s8), 20);
}

/* QACC_L is the first 20 bytes of the 16 lanes, and QACC_H the rest. */
QC_MODEL void qc_store_qacc(void *to, size_t start, size_t bytes) {
  uint8_t packed[40] = {0};
  for (int nibble = 0; nibble < 80; ++nibble)
    packed[nibble / 2] |=
        (uint8_t)((qc_core.qacc[nibble / 5] >> nibble % 5 * 4 & 15) << nibble % 2 * 4);
  memcpy(to, packed + start, bytes);
}
#define EE_ST_QACC_L_L_128_IP(to, step) QC_ACCESS(to, 16, step, qc_store_qacc(to, 0, 16))
#define EE_ST_QACC_L_H_32_IP(to, step) QC_ACCESS(to, 4, step, qc_store_qacc(to, 16, 4))
#define EE_ST_QACC_H_L_128_IP(to, step) QC_ACCESS(to, 16, step, qc_store_qacc(to, 20, 16))
#define EE_ST_QACC_H_H_32_IP(to, step) QC_ACCESS(to, 4, step, qc_store_qacc(to, 36, 4))
