/* Vectors of one lane, in plain C99. */

typedef int32_t qc_i32;
typedef uint32_t qc_u32;
typedef float qc_f32;
typedef int32_t qc_factors;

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
  const qc_f32 large = x < 0 ? -8388608.0f : 8388608.0f;
  return x > -8388608.0f && x < 8388608.0f ? (qc_i32)(qc_opaque(x + large) - large) : (qc_i32)x;
}

QC_INLINE qc_i32 qc_mul_high(qc_i32 a, qc_i32 b, int shift) {
  return (qc_i32)(((int64_t)a * b + ((int64_t)1 << 30)) >> shift);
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

#define QC_DEFINE_NARROW(suffix, type)                                                             \
  QC_INLINE void qc_narrow_##suffix(type *to, qc_i32 x, int count, int zero_point, int min,        \
                                    int max) {                                                     \
    x = qc_min_i32(qc_max_i32(x, min - zero_point), max - zero_point);                             \
    qc_store_##suffix(to, x + zero_point, count);                                                  \
  }
QC_DEFINE_NARROW(i8, int8_t)
QC_DEFINE_NARROW(u8, uint8_t)

QC_INLINE void qc_stage_u8(int8_t *to, ptrdiff_t count, const uint8_t *from) {
  for (ptrdiff_t i = 0; i < count; ++i)
    to[i] = (int8_t)(from[i] - 128);
}

QC_INLINE qc_factors qc_load_weights(const int8_t *from) { return *from; }
QC_INLINE qc_factors qc_load_inputs(const int8_t *from) { return *from; }
QC_INLINE qc_factors qc_broadcast_inputs(const int8_t *from) { return *from; }

QC_INLINE qc_i32 qc_dot(qc_i32 sum, qc_factors inputs, qc_factors weights) {
  return sum + inputs * weights;
}
