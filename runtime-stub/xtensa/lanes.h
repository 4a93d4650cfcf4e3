/* What the vector units of HiFi 4 and the ESP32-S3 lack. The compiler does it lane by lane. */

/* Hides a value from the optimiser, so that it is never fused into a multiply-add. */
QC_INLINE qc_f32 qc_opaque(qc_f32 x) {
  __asm__("" : "+m"(x));
  return x;
}

QC_INLINE qc_f32 qc_choose(qc_i32 mask, qc_f32 a, qc_f32 b) {
  return (qc_f32)((mask & (qc_i32)a) | (~mask & (qc_i32)b));
}
QC_INLINE qc_f32 qc_max_f32(qc_f32 a, qc_f32 b) { return qc_choose(a > b, a, b); }
QC_INLINE qc_f32 qc_min_f32(qc_f32 a, qc_f32 b) { return qc_choose(a < b, a, b); }

/* Adding 2^23 pushes the fraction out of a float that has one. */
QC_INLINE qc_i32 qc_round(qc_f32 x) {
  const qc_f32 large = (qc_f32)(((qc_i32)x & INT32_MIN) | 0x4b000000);
  const qc_i32 has_fraction = ((qc_i32)x & INT32_MAX) < 0x4b000000;
  return __builtin_convertvector(qc_choose(has_fraction, qc_opaque(x + large) - large, x), qc_i32);
}

#define QC_DEFINE_GATHER(name, table, mask)                                                        \
  QC_INLINE qc_i32 name(table from, qc_i32 index) {                                                \
    for (int i = 0; i < QC_LANES; ++i)                                                             \
      index[i] = from[index[i] & (mask)];                                                          \
    return index;                                                                                  \
  }
QC_DEFINE_GATHER(qc_permute, qc_i32, QC_LANES - 1)
QC_DEFINE_GATHER(qc_lookup_i8, const int8_t *, 255)
QC_DEFINE_GATHER(qc_lookup_u8, const uint8_t *, 255)
QC_DEFINE_GATHER(qc_lookup_i32, const int32_t *, 255)

/* For words. Unless told of their alignment, a compiler copies them byte by byte. */
QC_INLINE qc_i32 qc_load_bytes(const void *from, ptrdiff_t count) {
  qc_i32 x = {0};
  qc_copy_bytes(&x, __builtin_assume_aligned(from, 4), (size_t)count);
  return x;
}

QC_INLINE void qc_store_bytes(void *to, qc_i32 x, ptrdiff_t count) {
  qc_copy_bytes(__builtin_assume_aligned(to, 4), &x, (size_t)count);
}

/* A load of one byte for each lane must be whole and aligned; a copy stands in for any other. */
#define QC_DEFINE_BYTES(suffix, type, is_signed)                                                   \
  QC_INLINE qc_i32 qc_load_##suffix(const type *from, int count) {                                 \
    int8_t copy[QC_LANES] __attribute__((aligned(QC_LANES)));                                      \
    const int8_t *bytes = (const int8_t *)from;                                                    \
    if (count < QC_LANES || (uintptr_t)from % QC_LANES != 0) {                                     \
      qc_fill_bytes(copy, 0, sizeof copy);                                                         \
      qc_copy_bytes(copy, from, (size_t)count);                                                    \
      bytes = copy;                                                                                \
    }                                                                                              \
    return qc_widen_bytes(bytes, is_signed);                                                       \
  }                                                                                                \
  QC_INLINE void qc_narrow_##suffix(type *to, qc_i32 x, int count, int zero_point, int min,        \
                                    int max) {                                                     \
    qc_narrow_bytes((int8_t *)to, x, count, zero_point, min - zero_point, max - zero_point);       \
  }
QC_DEFINE_BYTES(i8, int8_t, 1)
QC_DEFINE_BYTES(u8, uint8_t, 0)
