/* The helpers that follow from a vector target's own, with GNU C's vector extensions. */

typedef int16_t qc_i16_lanes __attribute__((vector_size(2 * QC_LANES)));
typedef uint16_t qc_u16_lanes __attribute__((vector_size(2 * QC_LANES)));

QC_INLINE qc_i32 qc_splat_i32(int32_t x) { return (qc_i32){0} + x; }
/* Subtracting zero keeps the sign of a zero. */
QC_INLINE qc_f32 qc_splat_f32(float x) { return x - (qc_f32){0}; }
QC_INLINE qc_f32 qc_to_float(qc_i32 x) { return __builtin_convertvector(x, qc_f32); }
QC_INLINE qc_i32 qc_truncate(qc_f32 x) { return __builtin_convertvector(x, qc_i32); }

QC_INLINE qc_i32 qc_load_i32(const int32_t *from, int count) {
  return qc_load_bytes(from, 4 * count);
}
QC_INLINE qc_f32 qc_load_f32(const float *from, int count) {
  return (qc_f32)qc_load_bytes(from, 4 * count);
}
QC_INLINE void qc_store_i32(int32_t *to, qc_i32 x, int count) { qc_store_bytes(to, x, 4 * count); }
QC_INLINE void qc_store_f32(float *to, qc_f32 x, int count) {
  qc_store_bytes(to, (qc_i32)x, 4 * count);
}

#define QC_DEFINE_HALF_WORDS(suffix, type)                                                         \
  QC_INLINE qc_i32 qc_load_##suffix(const type *from, int count) {                                 \
    qc_##suffix##_lanes lanes = {0};                                                               \
    qc_copy_bytes(&lanes, from, 2 * (size_t)count);                                                \
    return __builtin_convertvector(lanes, qc_i32);                                                 \
  }                                                                                                \
  QC_INLINE void qc_store_##suffix(type *to, qc_i32 x, int count) {                                \
    const qc_##suffix##_lanes lanes = __builtin_convertvector(x, qc_##suffix##_lanes);             \
    qc_copy_bytes(to, &lanes, 2 * (size_t)count);                                                  \
  }
QC_DEFINE_HALF_WORDS(i16, int16_t)
QC_DEFINE_HALF_WORDS(u16, uint16_t)

QC_INLINE qc_i32 qc_keep_i32(qc_i32 x, qc_i32 rest, int count) {
  /* gcc 12 turns a constant mask into a wrong predicate on Helium. */
  const qc_i32 kept = (qc_i32)qc_opaque((qc_f32)((QC_LANE_NUMBERS - count) >> 31));
  return (x & kept) | (rest & ~kept);
}

QC_INLINE qc_f32 qc_keep_f32(qc_f32 x, qc_f32 rest, int count) {
  return (qc_f32)qc_keep_i32((qc_i32)x, (qc_i32)rest, count);
}

#define QC_COMBINE_LANES(distance, vector, combination)                                            \
  if (distance < QC_LANES) {                                                                       \
    const vector y = (vector)qc_permute((qc_i32)x, QC_LANE_NUMBERS ^ distance);                    \
    x = combination;                                                                               \
  }
#define QC_DEFINE_ACROSS_LANES(name, vector, combination)                                          \
  QC_INLINE vector name(vector x) {                                                                \
    QC_COMBINE_LANES(8, vector, combination)                                                       \
    QC_COMBINE_LANES(4, vector, combination)                                                       \
    QC_COMBINE_LANES(2, vector, combination)                                                       \
    QC_COMBINE_LANES(1, vector, combination)                                                       \
    return x;                                                                                      \
  }
QC_DEFINE_ACROSS_LANES(qc_sum_lanes_i32, qc_i32, (qc_i32)((qc_u32)x + (qc_u32)y))
QC_DEFINE_ACROSS_LANES(qc_sum_lanes_f32, qc_f32, x + y)
QC_DEFINE_ACROSS_LANES(qc_min_lanes_i32, qc_i32, qc_min_i32(x, y))
QC_DEFINE_ACROSS_LANES(qc_min_lanes_f32, qc_f32, qc_min_f32(x, y))
QC_DEFINE_ACROSS_LANES(qc_max_lanes_i32, qc_i32, qc_max_i32(x, y))
QC_DEFINE_ACROSS_LANES(qc_max_lanes_f32, qc_f32, qc_max_f32(x, y))

/* For a vector whose lanes are equal and not zero. */
QC_INLINE qc_i32 qc_leading_zeros(qc_i32 x) { return qc_splat_i32(__builtin_clz((unsigned)x[0])); }

/* The address may lie past the weights, where no pointer may point. */
QC_INLINE void qc_prefetch(const void *from, ptrdiff_t bytes) {
  __builtin_prefetch((const void *)((uintptr_t)from + (uintptr_t)bytes));
}
