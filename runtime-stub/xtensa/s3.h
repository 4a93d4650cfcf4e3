/* ESP32-S3: vectors of 16 lanes. Tested on C models only; never run on the core. A vector lies in
 * memory between helpers, and passes through the q registers a quarter at a time. */

#define QC_LANES 16
#define QC_LANE_NUMBERS ((qc_i32){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15})
typedef int32_t qc_i32 __attribute__((vector_size(64), aligned(16)));
typedef uint32_t qc_u32 __attribute__((vector_size(64), aligned(16)));
typedef float qc_f32 __attribute__((vector_size(64), aligned(16)));

/* Vectors go to and from memory lane by lane, because gcc calls memcpy for a whole one. */
typedef int32_t qc_stored[QC_LANES] __attribute__((aligned(16)));

QC_INLINE int32_t *qc_spill(int32_t *to, qc_i32 x) {
#pragma GCC unroll 16
  for (int i = 0; i < QC_LANES; ++i)
    to[i] = x[i];
  return to;
}

QC_INLINE qc_i32 qc_reload(const int32_t *x) {
  return (qc_i32){x[0], x[1], x[2],  x[3],  x[4],  x[5],  x[6],  x[7],
                  x[8], x[9], x[10], x[11], x[12], x[13], x[14], x[15]};
}

QC_INLINE int qc_is_known_splat(qc_i32 x) {
  int differences = 0;
#pragma GCC unroll 16
  for (int i = 0; i < QC_LANES; ++i)
    differences |= x[i] ^ x[0];
  return __builtin_constant_p(differences) && differences == 0;
}

/* Returns what `step` makes of each quarter of `x` in q0. */
#define QC_RETURN_QUARTERS(x, step)                                                                \
  qc_stored lanes;                                                                                 \
  for (int32_t *at = qc_spill(lanes, x); at != lanes + QC_LANES;) {                                \
    EE_VLD_128_IP(0, at, 0);                                                                       \
    step;                                                                                          \
    EE_VST_128_IP(0, at, 16);                                                                      \
  }                                                                                                \
  return qc_reload(lanes)

/* The only vector add saturates, so a sum that may wrap is left to the scalar unit. */
#define QC_OWN_ACCUMULATE
#define QC_DEFINE_BINARY(name, instruction)                                                        \
  QC_INLINE qc_i32 name(qc_i32 a, qc_i32 b) {                                                      \
    if (qc_is_known_splat(b)) {                                                                    \
      const int32_t number = b[0], *from = &number;                                                \
      EE_VLDBC_32_IP(1, from, 0);                                                                  \
      QC_RETURN_QUARTERS(a, instruction(0, 0, 1));                                                 \
    }                                                                                              \
    qc_stored other;                                                                               \
    const int32_t *from = qc_spill(other, b);                                                      \
    QC_RETURN_QUARTERS(a, EE_VLD_128_IP(1, from, 16); instruction(0, 0, 1));                       \
  }
QC_DEFINE_BINARY(qc_accumulate, EE_VADDS_S32)
QC_DEFINE_BINARY(qc_max_i32, EE_VMAX_S32)
QC_DEFINE_BINARY(qc_min_i32, EE_VMIN_S32)

/* An instruction shifts all lanes alike. */
#define QC_OWN_SHIFTS
#define QC_DEFINE_SHIFT(name, instruction, by_lanes)                                               \
  QC_INLINE qc_i32 name(qc_i32 x, qc_i32 bits) {                                                   \
    if (!qc_is_known_splat(bits))                                                                  \
      return by_lanes;                                                                             \
    QC_RETURN_QUARTERS(x, instruction(0, 0, bits[0]));                                             \
  }
QC_DEFINE_SHIFT(qc_shift_left, EE_VSL_32, (qc_i32)((qc_u32)x << bits))
QC_DEFINE_SHIFT(qc_shift_right, EE_VSR_32, x >> bits)

/* The vector unit multiplies nothing wider than 16 bits. */
QC_INLINE qc_i32 qc_long_product(qc_i32 a, qc_i32 b, int nudge, int shift) {
  qc_stored high, factors;
  qc_spill(high, a);
  qc_spill(factors, b);
  for (int i = 0; i < QC_LANES; ++i)
    high[i] = (int32_t)(((int64_t)high[i] * factors[i] + nudge) >> shift);
  return qc_reload(high);
}

QC_INLINE qc_i32 qc_mul_high(qc_i32 a, qc_i32 b) { return qc_long_product(a, b, 1 << 30, 31); }
QC_INLINE qc_i32 qc_high_word(qc_i32 a, qc_i32 b) { return qc_long_product(a, b, 0, 32); }

/* Zipping lanes with their signs doubles their width. */
QC_INLINE qc_i32 qc_widen_bytes(const int8_t *from, int is_signed) {
  qc_stored lanes;
  int32_t *to = lanes;
  EE_VLD_128_IP(0, from, 0);
  EE_ZERO_Q(4);
  if (is_signed)
    EE_VCMP_LT_S8(2, 0, 4);
  else
    EE_ZERO_Q(2);
  EE_VZIP_8(0, 2);
  EE_VCMP_LT_S16(1, 0, 4);
  EE_VCMP_LT_S16(3, 2, 4);
  EE_VZIP_16(0, 1);
  EE_VZIP_16(2, 3);
  EE_VST_128_IP(0, to, 16);
  EE_VST_128_IP(1, to, 16);
  EE_VST_128_IP(2, to, 16);
  EE_VST_128_IP(3, to, 0);
  return qc_reload(lanes);
}

#define QC_CLAMP_QUARTER(q)                                                                        \
  EE_VLD_128_IP(q, from, 16);                                                                      \
  EE_VMAX_S32(q, q, 4);                                                                            \
  EE_VMIN_S32(q, q, 5);                                                                            \
  if (offset != 0)                                                                                 \
  EE_VADDS_S32(q, q, 6)

QC_INLINE void qc_narrow_bytes(int8_t *to, qc_i32 x, int count, int offset, int low, int high) {
  const int32_t numbers[] = {low, high, offset}, *number = numbers;
  qc_stored lanes;
  const int32_t *from = qc_spill(lanes, x);
  const int is_direct = count == QC_LANES && (uintptr_t)to % 16 == 0;
  int8_t *packed = is_direct ? to : (int8_t *)lanes;
  EE_VLDBC_32_IP(4, number, 4);
  EE_VLDBC_32_IP(5, number, 4);
  EE_VLDBC_32_IP(6, number, 0);
  QC_CLAMP_QUARTER(0);
  QC_CLAMP_QUARTER(1);
  QC_CLAMP_QUARTER(2);
  QC_CLAMP_QUARTER(3);
  EE_VUNZIP_16(0, 1);
  EE_VUNZIP_16(2, 3);
  EE_VUNZIP_8(0, 2);
  EE_VST_128_IP(0, packed, 0);
  if (!is_direct)
    qc_copy_bytes(to, lanes, (size_t)count);
}

QC_INLINE void qc_stage_u8(int8_t *to, ptrdiff_t count, const uint8_t *from) {
  if (((uintptr_t)to | (uintptr_t)from) % 16 == 0) {
    const uint32_t signs = 0x80808080u, *sign = &signs;
    EE_VLDBC_32_IP(1, sign, 0);
    for (; count >= 16; count -= 16) {
      EE_VLD_128_IP(0, from, 16);
      EE_XORQ(0, 0, 1);
      EE_VST_128_IP(0, to, 16);
    }
  }
  for (; count > 0; --count)
    *to++ = (int8_t)(*from++ ^ 128);
}

/* Loads 16 staged inputs from anywhere, through the aligned blocks of their last and first bytes.
 * The second load leaves the distance by which to shift them. Overwrites q7. */
#define QC_LOAD_INPUTS(q, from)                                                                    \
  do {                                                                                             \
    const int8_t *first = (from), *last = first + 15;                                              \
    EE_LD_128_USAR_IP(7, last, 0);                                                                 \
    EE_LD_128_USAR_IP(q, first, 0);                                                                \
    EE_SRC_Q(q, q, 7);                                                                             \
  } while (0)

typedef const int8_t *qc_inputs;
typedef const int8_t *qc_weights;
typedef struct {
  int32_t *total;
  /* Products of each lane that are in QACC, and not yet in the total. */
  int pending;
} qc_sums;

/* A macro, so that the total lives as long as the tile's block and is never copied. */
#define qc_zero_sums() ((qc_sums){(int32_t[QC_LANES]){0}, 0})

#define QC_HELD_DOTS 7
#define QC_EACH_HELD(step) step(0) step(1) step(2) step(3) step(4) step(5) step(6)
#define QC_HOLD(q)                                                                                 \
  if (q < dots)                                                                                    \
    QC_LOAD_INPUTS(q, inputs + 16 * q);
/* A filter's next weights come after those of the other 15. */
#define QC_MULTIPLY(q)                                                                             \
  if (q + 1 < dots)                                                                                \
    EE_VMULAS_S8_ACCX_LD_IP(7, filter, 256, q, 7);                                                 \
  else if (q + 1 == dots)                                                                          \
    EE_VMULAS_S8_ACCX(q, 7);

/* The inputs stay in q0 to q6 while each filter passes through q7. */
QC_INLINE void qc_dot_held(int32_t *total, const int8_t *inputs, const int8_t *weights, int dots) {
  QC_EACH_HELD(QC_HOLD)
  for (int i = 0; i < QC_LANES; ++i) {
    const int8_t *filter = weights + 16 * i;
    int32_t sum;
    EE_VLD_128_IP(7, filter, 256);
    EE_ZERO_ACCX();
    QC_EACH_HELD(QC_MULTIPLY)
    RUR_ACCX_0(sum);
    total[i] += sum;
  }
}

QC_INLINE qc_sums qc_dot_run(qc_sums sums, const int8_t *inputs, const int8_t *weights, int dots) {
  const int whole = dots - dots % QC_HELD_DOTS;
  for (int i = 0; i < whole; i += QC_HELD_DOTS)
    qc_dot_held(sums.total, inputs + 16 * i, weights + 256 * i, QC_HELD_DOTS);
  if (whole < dots)
    qc_dot_held(sums.total, inputs + 16 * whole, weights + 256 * whole, dots - whole);
  return sums;
}

/* Each half of QACC is eight lanes of 20 bits, with no gaps. */
QC_INLINE void qc_add_qacc(int32_t *total) {
  uint32_t halves[2][8] __attribute__((aligned(16)));
  char *to = (char *)halves;
  EE_ST_QACC_L_L_128_IP(to, 16);
  EE_ST_QACC_L_H_32_IP(to, 16);
  EE_ST_QACC_H_L_128_IP(to, 16);
  EE_ST_QACC_H_H_32_IP(to, 0);
#pragma GCC unroll 16
  for (int i = 0; i < QC_LANES; ++i) {
    const int start = i % 8 * 20, bit = start % 32;
    const uint32_t *word = &halves[i / 8][start / 32];
    const uint32_t lane = word[0] >> bit | (bit > 12 ? word[1] << (32 - bit) : 0);
    total[i] += (int32_t)(lane << 12) >> 12;
  }
}

QC_INLINE qc_i32 qc_finish_sums(qc_sums sums) {
  if (sums.pending > 0)
    qc_add_qacc(sums.total);
  return qc_reload(sums.total);
}

QC_INLINE qc_inputs qc_load_inputs(const int8_t *from) { return from; }
QC_INLINE qc_weights qc_load_weights(const int8_t *from) { return from; }

/* A lane of QACC saturates at 2^19 - 1, which 32 products of 2^14 would pass. */
QC_INLINE qc_sums qc_dot(qc_sums sums, qc_inputs inputs, qc_weights weights) {
  if (sums.pending == 31) {
    qc_add_qacc(sums.total);
    sums.pending = 0;
  }
  if (sums.pending++ == 0)
    EE_ZERO_QACC();
  EE_VLD_128_IP(1, weights, 0);
  QC_LOAD_INPUTS(0, inputs);
  EE_VMULAS_S8_QACC(0, 1);
  return sums;
}
