/* The harness on an emulated core with no C library. Every buffer lies between guard bytes, and the
 * stack is painted. The core's own file follows, with its start-up and its input and output. */

enum { GUARD = 64, GUARD_BYTE = 0x5c, PAINTED = 32 << 10, PAINT = 0x3c };

static uint8_t *harness_stack_pointer(void);

static uint8_t memory[HARNESS_TOTAL_BYTES + (HARNESS_BUFFERS + 1) * 2 * GUARD]
    __attribute__((aligned(GUARD)));
static size_t allocated;

static void *harness_allocate(size_t bytes) {
  uint8_t *start = memory + allocated + GUARD;
  allocated += (bytes + 2 * GUARD - 1) / GUARD * GUARD;
  return start;
}

static void check_guards(void) {
  for (int i = 0; i < HARNESS_BUFFERS; ++i)
    for (int k = 0; k < GUARD && harness_buffers[i].offset < 0; ++k)
      if (((uint8_t *)buffers[i])[-1 - k] != GUARD_BYTE ||
          ((uint8_t *)buffers[i])[harness_buffers[i].bytes + (size_t)k] != GUARD_BYTE)
        harness_fail("the library wrote outside a buffer\n");
}

__attribute__((noinline)) void harness_mark(void) { __asm__ volatile("" : : : "memory"); }

#ifdef HARNESS_HOOK
static void harness_time_layer(int layer) { (void)layer; }
#endif

static __attribute__((noinline)) int32_t harness_measure(void) {
  /* Some cores keep saved registers just below the stack pointer. */
  volatile uint8_t *const top = harness_stack_pointer(), *deepest = top - PAINTED;
  for (volatile uint8_t *byte = deepest; byte < top - 16; ++byte)
    *byte = PAINT;
  harness_mark();
  const int status = HARNESS_NAME(run)(HARNESS_ARGUMENTS);
  harness_mark();
  while (deepest < top && *deepest == PAINT)
    ++deepest;
  check_status(status);
  check_guards();
  return (int32_t)(top - deepest);
}

static void harness_main(void) {
  __builtin_memset(memory, GUARD_BYTE, sizeof memory);
  prepare_buffers();
  HARNESS_RESET;
  run_samples();
}

/* By words where they can, as a C library's would be. Volatile keeps them from calling themselves.
 */
typedef volatile uint32_t harness_word __attribute__((may_alias));

void *memcpy(void *to, const void *from, size_t bytes) {
  volatile uint8_t *out = to;
  const uint8_t *in = from;
  if ((((uintptr_t)out | (uintptr_t)in) & 3) == 0) {
    for (; bytes >= 16; bytes -= 16, out += 16, in += 16) {
      harness_word *words = (harness_word *)out;
      const harness_word *source = (const harness_word *)in;
      words[0] = source[0], words[1] = source[1], words[2] = source[2], words[3] = source[3];
    }
    for (; bytes >= 4; bytes -= 4, out += 4, in += 4)
      *(harness_word *)out = *(const harness_word *)in;
  }
  while (bytes-- > 0)
    *out++ = *in++;
  return to;
}

void *memset(void *to, int value, size_t bytes) {
  volatile uint8_t *out = to;
  for (; bytes > 0 && ((uintptr_t)out & 3) != 0; --bytes)
    *out++ = (uint8_t)value;
  for (; bytes >= 4; bytes -= 4, out += 4)
    *(harness_word *)out = 0x01010101u * (uint8_t)value;
  while (bytes-- > 0)
    *out++ = (uint8_t)value;
  return to;
}
