/* These are declared here, so that compiling needs no SDK. */
#ifdef __APPLE__
int sysctlbyname(const char *name, void *value, size_t *bytes, void *next, size_t next_bytes);
#else
unsigned long getauxval(unsigned long entry);
#endif

#if defined(NEEDS_DOTPROD) || defined(NEEDS_I8MM)
static int has(const char *on_apple, unsigned long entry_on_linux, int bit) {
#ifdef __APPLE__
  int value = 0;
  size_t bytes = sizeof value;
  (void)entry_on_linux, (void)bit;
  return sysctlbyname(on_apple, &value, &bytes, NULL, 0) == 0 && value != 0;
#else
  (void)on_apple;
  return getauxval(entry_on_linux) >> bit & 1;
#endif
}
#endif

int net_is_supported(void) {
  enum { HWCAP = 16, HWCAP2 = 26 };
  int is_supported = 1;
#ifdef NEEDS_DOTPROD
  is_supported &= has("hw.optional.arm.FEAT_DotProd", HWCAP, 20);
#endif
#ifdef NEEDS_I8MM
  is_supported &= has("hw.optional.arm.FEAT_I8MM", HWCAP2, 13);
#endif
  return is_supported;
}
