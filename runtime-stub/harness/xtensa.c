/* Start-up as a Linux program under qemu-xtensa. */

enum {
  SYS_OPEN = 8,
  SYS_READ = 12,
  SYS_WRITE = 13,
  SYS_EXIT = 118,
  SYS_SIGALTSTACK = 224,
  SYS_SIGACTION = 226
};

/* The kernel takes a call's number in a2, and its arguments in a6, a3, a4 and a5. */
intptr_t harness_syscall(uintptr_t number, uintptr_t first, uintptr_t second, uintptr_t third,
                         uintptr_t fourth);
__asm__(".text\n"
        ".literal .Lharness_begin, harness_begin\n"
        ".balign 4\n"
        ".global harness_start\n"
        "harness_start: l32r a8, .Lharness_begin\n callx4 a8\n"
        ".balign 4\n"
        ".global harness_syscall\n"
        "harness_syscall: entry a1, 32\n"
        "or a7, a3, a3\n or a3, a4, a4\n or a4, a5, a5\n or a5, a6, a6\n or a6, a7, a7\n"
        "syscall\n retw\n");

static uintptr_t inputs, results;

static void harness_fail(const char *problem) {
  for (; *problem; ++problem)
    harness_syscall(SYS_WRITE, 2, (uintptr_t)problem, 1, 0);
  harness_syscall(SYS_EXIT, 1, 0, 0, 0);
}

static int harness_read(void *to, size_t bytes) {
  return harness_syscall(SYS_READ, inputs, (uintptr_t)to, bytes, 0) == (intptr_t)bytes;
}

static void harness_write(const void *from, size_t bytes) {
  if (harness_syscall(SYS_WRITE, results, (uintptr_t)from, bytes, 0) != (intptr_t)bytes)
    harness_fail("cannot write the results\n");
}

static inline __attribute__((always_inline)) uint8_t *harness_stack_pointer(void) {
  uint8_t *pointer;
  __asm__ volatile("or %0, a1, a1" : "=r"(pointer));
  return pointer;
}

/* Float division, which the ESP32 has in its ROM. The quotient gets 26 bits and a sticky one, and
 * the FPU's own conversion and scaling do the rest; results below the normal range may round twice.
 */
float __divsf3(float dividend, float divisor) {
  union {
    float value;
    uint32_t bits;
  } operands[2] = {{dividend}, {divisor}}, scale;
  const uint32_t sign = (operands[0].bits ^ operands[1].bits) & 0x80000000u;
  uint32_t digits[2];
  int32_t exponent = -26;
  if (dividend != dividend || divisor != divisor)
    return dividend + divisor;
  if (divisor == 0 || divisor - divisor != 0) {
    scale.bits = (operands[1].bits & 0x80000000u) | (divisor == 0 ? 0x7f800000u : 0);
    return dividend * scale.value;
  }
  scale.bits = sign | 0x3f800000u;
  if (dividend == 0 || dividend - dividend != 0)
    return __builtin_fabsf(dividend) * scale.value;
  for (int i = 0; i < 2; ++i) {
    int32_t own = (int32_t)(operands[i].bits >> 23 & 255);
    digits[i] = (operands[i].bits & 0x7fffff) | (own ? 0x800000u : 0);
    for (own += !own; digits[i] < 0x800000; --own)
      digits[i] <<= 1;
    exponent += i == 0 ? own : -own;
  }
  int32_t quotient = 0;
  for (int i = 0; i <= 26; ++i, digits[0] <<= 1) {
    const int fits = digits[0] >= digits[1];
    digits[0] -= fits ? digits[1] : 0;
    quotient = 2 * quotient + fits;
  }
  float result = (float)(quotient | (digits[0] != 0)) * scale.value;
  for (int part = 3; part > 0; --part) {
    scale.bits = (uint32_t)(127 + exponent / part) << 23;
    exponent -= exponent / part;
    result *= scale.value;
  }
  return result;
}

struct harness_context {
  uint32_t header[5], pc, ps, loop_begin, loop_end, loop_count, sar, acclo, acchi, a[16];
};

/* No core of QEMU has MULSH and MULUH, which the ESP32 has, so they trap to here. This function is
 * not counted, so each of them counts as one instruction. */
void harness_trap(int signal, void *info, struct harness_context *context) {
  const uint8_t *code = (const uint8_t *)context->pc;
  const int is_signed = code[2] == 0xb2;
  (void)signal, (void)info;
  if ((code[0] & 15) != 0 || (!is_signed && code[2] != 0xa2))
    __asm__ volatile("movi a6, 132\n\tmovi a2, 118\n\tsyscall");
  const uint32_t x = context->a[code[1] & 15], y = context->a[code[0] >> 4];
  /* Volatile, or the compiler would see a high product here and use the very instruction. */
  const volatile uint32_t x_low = x & 0xffff, x_high = x >> 16, y_low = y & 0xffff,
                          y_high = y >> 16;
  const uint32_t middle = x_high * y_low + (x_low * y_low >> 16);
  uint32_t high = x_high * y_high + (middle >> 16) + ((x_low * y_high + (middle & 0xffff)) >> 16);
  if (is_signed)
    high -= (x >> 31) * y + (y >> 31) * x;
  context->a[code[1] >> 4] = high;
  context->pc += 3;
  if (context->pc == context->loop_end && context->loop_count > 0) {
    --context->loop_count;
    context->pc = context->loop_begin;
  }
}

void harness_begin(void) {
  enum { SIGILL = 4, SA_SIGINFO = 4, SA_ONSTACK = 0x08000000, O_WRITE_NEW = 01101 };
  static uint32_t signal_stack[2048] __attribute__((aligned(16)));
  const uintptr_t stack[3] = {(uintptr_t)signal_stack, 0, sizeof signal_stack};
  const uintptr_t action[5] = {(uintptr_t)harness_trap, SA_SIGINFO | SA_ONSTACK};
  harness_syscall(SYS_SIGALTSTACK, (uintptr_t)stack, 0, 0, 0);
  harness_syscall(SYS_SIGACTION, SIGILL, (uintptr_t)action, 0, 8);
  inputs = (uintptr_t)harness_syscall(SYS_OPEN, (uintptr_t)harness_input_path, 0, 0, 0);
  results =
      (uintptr_t)harness_syscall(SYS_OPEN, (uintptr_t)harness_result_path, O_WRITE_NEW, 0600, 0);
  harness_main();
  harness_syscall(SYS_EXIT, 0, 0, 0, 0);
}
