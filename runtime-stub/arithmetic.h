/* Arithmetic that C's operators give on any target's vectors. Integers wrap. A target's header
 * defines QC_OWN_... for the helpers that it replaces. */

#ifndef QC_OWN_WRAPPING
QC_INLINE qc_i32 qc_add_i32(qc_i32 a, qc_i32 b) { return (qc_i32)((qc_u32)a + (qc_u32)b); }
QC_INLINE qc_i32 qc_sub_i32(qc_i32 a, qc_i32 b) { return (qc_i32)((qc_u32)a - (qc_u32)b); }
QC_INLINE qc_i32 qc_mul_i32(qc_i32 a, qc_i32 b) { return (qc_i32)((qc_u32)a * (qc_u32)b); }
#endif

#ifndef QC_OWN_ACCUMULATE
/* For a sum that cannot overflow. gcc 12 miscompiles some loops that sum through casts. */
QC_INLINE qc_i32 qc_accumulate(qc_i32 a, qc_i32 b) {
  a += b;
#ifdef QC_SUM_REGISTER
  /* Keeps a tile's steps in order; regrouped, their products would spill. */
  __asm__ volatile("" : QC_SUM_REGISTER(a));
#endif
  return a;
}
#endif

#ifndef QC_OWN_SHIFTS
QC_INLINE qc_i32 qc_shift_left(qc_i32 x, qc_i32 bits) { return (qc_i32)((qc_u32)x << bits); }
QC_INLINE qc_i32 qc_shift_right(qc_i32 x, qc_i32 bits) { return x >> bits; }
#endif

QC_INLINE qc_i32 qc_div_i32(qc_i32 a, qc_i32 b) { return a / b; }
QC_INLINE qc_i32 qc_and(qc_i32 a, qc_i32 b) { return a & b; }
QC_INLINE qc_i32 qc_xor(qc_i32 a, qc_i32 b) { return a ^ b; }
QC_INLINE qc_i32 qc_shift_right_unsigned(qc_i32 x, qc_i32 bits) {
  return (qc_i32)((qc_u32)x >> bits);
}

QC_INLINE qc_f32 qc_add_f32(qc_f32 a, qc_f32 b) { return a + b; }
QC_INLINE qc_f32 qc_sub_f32(qc_f32 a, qc_f32 b) { return a - b; }
QC_INLINE qc_f32 qc_mul_f32(qc_f32 a, qc_f32 b) { return qc_opaque(a * b); }
/* Compilers turn a division by a power of two into a product. */
QC_INLINE qc_f32 qc_div_f32(qc_f32 a, qc_f32 b) { return qc_opaque(a / b); }

QC_INLINE qc_f32 qc_multiply_add(qc_f32 sum, qc_f32 a, qc_f32 b) { return sum + a * b; }

typedef union {
  qc_i32 bits;
  qc_f32 value;
} qc_float_bits;

QC_INLINE qc_i32 qc_bits_of(qc_f32 x) { return (qc_float_bits){.value = x}.bits; }
QC_INLINE qc_f32 qc_from_bits(qc_i32 x) { return (qc_float_bits){.bits = x}.value; }

QC_INLINE qc_f32 qc_copy_sign(qc_f32 magnitude, qc_f32 sign) {
  return qc_from_bits((qc_bits_of(magnitude) & INT32_MAX) | (qc_bits_of(sign) & INT32_MIN));
}

/* A comparison gives 1 on numbers, and -1 on vectors. */
#define QC_DEFINE_COMPARISON(name, symbol)                                                         \
  QC_INLINE qc_i32 qc_##name##_i32(qc_i32 a, qc_i32 b) { return -((a symbol b) & 1); }             \
  QC_INLINE qc_i32 qc_##name##_f32(qc_f32 a, qc_f32 b) { return -((a symbol b) & 1); }
QC_DEFINE_COMPARISON(less, <)
QC_DEFINE_COMPARISON(at_most, <=)
QC_DEFINE_COMPARISON(equal, ==)

QC_INLINE qc_i32 qc_blend_i32(qc_i32 mask, qc_i32 yes, qc_i32 no) {
  return (mask & yes) | (~mask & no);
}
QC_INLINE qc_f32 qc_blend_f32(qc_i32 mask, qc_f32 yes, qc_f32 no) {
#ifdef QC_HIDES_MASKS
  mask = qc_bits_of(qc_opaque(qc_from_bits(mask)));
#endif
  return qc_from_bits(qc_blend_i32(mask, qc_bits_of(yes), qc_bits_of(no)));
}

#define QC_DEFINE_CHECK(suffix, type)                                                              \
  QC_INLINE void qc_check_##suffix(const type *from, int32_t *to, int32_t *status, int32_t count,  \
                                   int32_t min, int32_t max) {                                     \
    int32_t outside = 0;                                                                           \
    for (int32_t i = 0; i < count; ++i) {                                                          \
      outside |= (from[i] < min) | (from[i] > max);                                                \
      to[i] = (int32_t)from[i];                                                                    \
    }                                                                                              \
    *status |= outside;                                                                            \
  }
QC_DEFINE_CHECK(i32, int32_t)
QC_DEFINE_CHECK(i64, int64_t)

QC_INLINE void qc_extend(int64_t *to, const int32_t *from, int32_t count) {
  for (int32_t i = 0; i < count; ++i)
    to[i] = from[i];
}

QC_INLINE qc_i32 qc_broadcast_i8(const int8_t *from) { return qc_splat_i32(*from); }
QC_INLINE qc_i32 qc_broadcast_u8(const uint8_t *from) { return qc_splat_i32(*from); }
QC_INLINE qc_i32 qc_broadcast_i16(const int16_t *from) { return qc_splat_i32(*from); }
QC_INLINE qc_i32 qc_broadcast_u16(const uint16_t *from) { return qc_splat_i32(*from); }
QC_INLINE qc_i32 qc_broadcast_i32(const int32_t *from) { return qc_splat_i32(*from); }
QC_INLINE qc_f32 qc_broadcast_f32(const float *from) { return qc_splat_f32(*from); }

/* Four bytes at a time: a nibble plus 120, with the top bit flipped, is the nibble less 8. */
QC_INLINE qc_i32 qc_centre_nibbles(qc_u32 bytes) {
  return (qc_i32)(((bytes & 0x0f0f0f0fu) + 0x78787878u) ^ 0x80808080u);
}

QC_INLINE void qc_unpack_nibbles(int8_t *to, ptrdiff_t count, const int8_t *from) {
  const int lanes = (int)sizeof(qc_i32) / 4;
  int32_t *out = (int32_t *)(void *)to;
  const int32_t *in = (const int32_t *)(const void *)from;
  for (; count > 0; count -= 8 * lanes, out += 2 * lanes, in += lanes) {
    const qc_u32 bytes = (qc_u32)qc_load_i32(in, lanes);
    qc_store_i32(out, qc_centre_nibbles(bytes), lanes);
    qc_store_i32(out + lanes, qc_centre_nibbles(bytes >> 4), lanes);
  }
}

#define QC_DEFINE_FILL(suffix, type)                                                               \
  QC_INLINE void qc_fill_##suffix(type *to, ptrdiff_t count, type value) {                         \
    if (sizeof value == 1)                                                                         \
      qc_fill_run(to, (int)value, (size_t)count);                                                  \
    else                                                                                           \
      for (ptrdiff_t i = 0; i < count; ++i)                                                        \
        to[i] = value;                                                                             \
  }
QC_DEFINE_FILL(i8, int8_t)
QC_DEFINE_FILL(u8, uint8_t)
QC_DEFINE_FILL(i16, int16_t)
QC_DEFINE_FILL(u16, uint16_t)
QC_DEFINE_FILL(i32, int32_t)
QC_DEFINE_FILL(i64, int64_t)
QC_DEFINE_FILL(f32, float)
