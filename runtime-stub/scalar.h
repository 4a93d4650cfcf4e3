/* Vectors of one lane, in plain C99. A core's own header may come first, and define QC_OWN_...
 * for the helpers that it replaces. */

typedef int32_t qc_i32;
typedef uint32_t qc_u32;
typedef float qc_f32;

/* Hides a value from the optimiser, so that it is rounded and never fused into a multiply-add. */
QC_INLINE qc_f32 qc_opaque(qc_f32 x) {
#if defined(__GNUC__) && defined(__SSE_MATH__)
  __asm__("" : "+x"(x));
  return x;
#elif defined(__GNUC__)
  __asm__("" : "+r"(x));
  return x;
#else
  volatile qc_f32 stored = x;
  return stored;
#endif
}

QC_INLINE qc_i32 qc_splat_i32(int32_t x) { return x; }
QC_INLINE qc_f32 qc_splat_f32(float x) { return x; }
QC_INLINE qc_i32 qc_max_i32(qc_i32 a, qc_i32 b) { return a > b ? a : b; }
QC_INLINE qc_i32 qc_min_i32(qc_i32 a, qc_i32 b) { return a < b ? a : b; }
QC_INLINE qc_f32 qc_max_f32(qc_f32 a, qc_f32 b) { return a > b ? a : b; }
QC_INLINE qc_f32 qc_min_f32(qc_f32 a, qc_f32 b) { return a < b ? a : b; }
QC_INLINE qc_f32 qc_to_float(qc_i32 x) { return (qc_f32)x; }
QC_INLINE qc_i32 qc_truncate(qc_f32 x) { return (qc_i32)x; }

/* Adding 2^23 pushes the fraction out of a float that has one. */
QC_INLINE qc_i32 qc_round(qc_f32 x) {
  const qc_f32 large = 8388608.0f;
  if (x >= 0)
    return x < large ? (qc_i32)(qc_opaque(x + large) - large) : (qc_i32)x;
  return x > -large ? (qc_i32)(qc_opaque(x - large) + large) : (qc_i32)x;
}

QC_INLINE qc_i32 qc_high_word(qc_i32 a, qc_i32 b) { return (qc_i32)((int64_t)a * b >> 32); }

QC_INLINE qc_i32 qc_mul_high(qc_i32 a, qc_i32 b) {
  return (qc_i32)(((int64_t)a * b + ((int64_t)1 << 30)) >> 31);
}

QC_INLINE qc_i32 qc_leading_zeros(qc_i32 x) {
  qc_i32 zeros = 32;
  for (qc_u32 bits = (qc_u32)x; bits != 0; bits >>= 1)
    --zeros;
  return zeros;
}

#define QC_DEFINE_ACCESS(suffix, type, vector)                                                     \
  QC_INLINE vector qc_load_##suffix(const type *from, int count) { return (void)count, *from; }    \
  QC_INLINE void qc_store_##suffix(type *to, vector x, int count) { (void)count, *to = (type)x; }  \
  QC_INLINE vector qc_lookup_##suffix(const type *table, qc_i32 i) { return table[i & 255]; }
QC_DEFINE_ACCESS(i8, int8_t, qc_i32)
QC_DEFINE_ACCESS(u8, uint8_t, qc_i32)
QC_DEFINE_ACCESS(i16, int16_t, qc_i32)
QC_DEFINE_ACCESS(u16, uint16_t, qc_i32)
QC_DEFINE_ACCESS(i32, int32_t, qc_i32)
QC_DEFINE_ACCESS(f32, float, qc_f32)

#ifndef QC_OWN_CLAMP
/* clamp(x + offset, min, max), where the sum itself may not fit. */
QC_INLINE qc_i32 qc_clamp_sum(qc_i32 x, int offset, int min, int max) {
  return qc_min_i32(qc_max_i32(x, min - offset), max - offset) + offset;
}
#endif

#define qc_narrow_i8(to, x, count, ...) qc_store_i8(to, qc_clamp_sum(x, __VA_ARGS__), count)
#define qc_narrow_u8(to, x, count, ...) qc_store_u8(to, qc_clamp_sum(x, __VA_ARGS__), count)
