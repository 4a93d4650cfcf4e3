/* What every target's helpers build on. */

#include <stddef.h>
#include <stdint.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "the weights are packed for a little-endian CPU"
#endif
#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(__RECIPROCAL_MATH__)
#error "-ffast-math and its parts change the model's results; add -fno-fast-math for this file"
#endif
/* clang has no macro for those parts. */
#ifdef __clang__
#pragma clang fp reassociate(off)
#if __clang_major__ >= 18 && !defined(__apple_build_version__)
#pragma clang fp reciprocal(off)
#endif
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

/* A target may define its own for runs of any length. */
#define qc_copy_run qc_copy_bytes
#define qc_fill_run qc_fill_bytes
#define qc_copy(to, from, count) qc_copy_run(to, from, (size_t)(count) * sizeof *(to))

/* Only targets whose compilers have GNU C's asm use these. */
#define QC_DEFINE_PIN(suffix, type)                                                                \
  QC_INLINE const type *qc_pin_##suffix(const type *pointer) {                                     \
    __asm__ volatile("" : "+r"(pointer));                                                          \
    return pointer;                                                                                \
  }
#ifdef __GNUC__
QC_DEFINE_PIN(i8, int8_t)
QC_DEFINE_PIN(u8, uint8_t)
QC_DEFINE_PIN(i16, int16_t)
QC_DEFINE_PIN(u16, uint16_t)
QC_DEFINE_PIN(i32, int32_t)
QC_DEFINE_PIN(f32, float)
#endif

QC_INLINE ptrdiff_t qc_min_index(ptrdiff_t a, ptrdiff_t b) { return a < b ? a : b; }
QC_INLINE ptrdiff_t qc_max_index(ptrdiff_t a, ptrdiff_t b) { return a > b ? a : b; }
