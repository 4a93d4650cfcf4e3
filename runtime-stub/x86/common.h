/* The helpers that the x86 targets build in the same way from their own. */

QC_INLINE qc_i32 qc_mul_high(qc_i32 a, qc_i32 b) { return qc_long_product(a, b, 1 << 30, 31); }
QC_INLINE qc_i32 qc_high_word(qc_i32 a, qc_i32 b) { return qc_long_product(a, b, 0, 32); }

QC_INLINE qc_i32 qc_load_pairs_i8(const int8_t *from, int count) {
  return qc_load_pairs_u8((const uint8_t *)from, count) ^ 0x00800080;
}

/* A byte table is read by words; `top` moves the wanted byte of each to the word's top. */
#define QC_DEFINE_BYTES(suffix, type, word, is_signed)                                             \
  QC_INLINE qc_i32 qc_lookup_##suffix(const type *table, qc_i32 index) {                           \
    const qc_u32 top = (qc_u32)qc_lookup_word(table, index >> 2) << ((~index & 3) << 3);           \
    return (qc_i32)((word)top >> 24);                                                              \
  }                                                                                                \
  QC_INLINE void qc_narrow4_##suffix(type *to, qc_i32 a, qc_i32 b, qc_i32 c, qc_i32 d, int count,  \
                                     int zero_point, int min, int max) {                           \
    qc_store_bytes(to, qc_pack(a, b, c, d, zero_point, min, max, is_signed), count);               \
  }                                                                                                \
  QC_INLINE void qc_narrow_##suffix(type *to, qc_i32 x, int count, int zero_point, int min,        \
                                    int max) {                                                     \
    qc_narrow4_##suffix(to, x, x, x, x, count, zero_point, min, max);                              \
  }
QC_DEFINE_BYTES(i8, int8_t, qc_i32, 1)
QC_DEFINE_BYTES(u8, uint8_t, qc_u32, 0)
