/* The rest of the library is compiled for instructions that this must not use. */
#define ANY_CPU __attribute__((target("no-avx")))

struct leaf {
  uint32_t a, b, c, d;
};

ANY_CPU static struct leaf ask(uint32_t number, uint32_t part) {
  struct leaf leaf;
  __asm__ volatile("cpuid"
                   : "=a"(leaf.a), "=b"(leaf.b), "=c"(leaf.c), "=d"(leaf.d)
                   : "a"(number), "c"(part));
  return leaf;
}

ANY_CPU int net_is_supported(void) {
  enum { OSXSAVE_AND_AVX = 3 << 27, YMM_STATE = 0x06, ZMM_STATE = 0xe6 };
  uint32_t saved, unused;
  if (ask(0, 0).a < 7 || (ask(1, 0).c & OSXSAVE_AND_AVX) != OSXSAVE_AND_AVX)
    return 0;
  /* The system must save the wide registers, too. */
  __asm__ volatile("xgetbv" : "=a"(saved), "=d"(unused) : "c"(0));
  (void)unused;
  const struct leaf features = ask(7, 0);
  int has = (saved & YMM_STATE) == YMM_STATE && (features.b >> 5 & 1);
#ifdef NEEDS_AVXVNNI
  has = has && features.a >= 1 && (ask(7, 1).a >> 4 & 1);
#endif
#ifdef NEEDS_AVX512VNNI
  const uint32_t f_bw_and_vl = 1u << 16 | 1u << 30 | 1u << 31;
  has = has && (saved & ZMM_STATE) == ZMM_STATE && (features.b & f_bw_and_vl) == f_bw_and_vl &&
        (features.c >> 11 & 1);
#endif
  return has;
}
