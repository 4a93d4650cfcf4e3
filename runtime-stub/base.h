/* What every target's helpers build on. */

#include <stddef.h>
#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the weights are packed for a little-endian CPU"
#endif
#ifdef __FAST_MATH__
#error "-ffast-math changes the model's results; add -fno-fast-math for this file"
#endif

#ifdef __GNUC__
#define QC_INLINE static inline __attribute__((always_inline))
#define QC_KERNEL static __attribute__((noinline))
#define QC_INFINITY __builtin_inff()
#define qc_copy_bytes __builtin_memcpy
#define qc_fill_bytes __builtin_memset
#else
#include <math.h>
#include <string.h>
#define QC_INLINE static inline
#define QC_KERNEL static
#define QC_INFINITY INFINITY
#define qc_copy_bytes memcpy
#define qc_fill_bytes memset
#endif

/* Lets a shared library address its weights directly. */
#if defined(__GNUC__) && defined(__ELF__)
#define QC_HIDDEN __attribute__((visibility("hidden")))
#else
#define QC_HIDDEN
#endif

#define qc_copy(to, from, count) qc_copy_bytes(to, from, (size_t)(count) * sizeof *(to))

QC_INLINE ptrdiff_t qc_min_index(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
QC_INLINE ptrdiff_t qc_max_index(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }

#define QC_DEFINE_FILL(suffix, type)                                                               \
  QC_INLINE void qc_fill_##suffix(type *to, ptrdiff_t count, type value) {                         \
    if (sizeof value == 1)                                                                         \
      qc_fill_bytes(to, (int)value, (size_t)count);                                                \
    else                                                                                           \
      for (ptrdiff_t i = 0; i < count; ++i)                                                        \
        to[i] = value;                                                                             \
  }
QC_DEFINE_FILL(i8, int8_t)
QC_DEFINE_FILL(u8, uint8_t)
QC_DEFINE_FILL(i16, int16_t)
QC_DEFINE_FILL(u16, uint16_t)
QC_DEFINE_FILL(i32, int32_t)
QC_DEFINE_FILL(f32, float)
