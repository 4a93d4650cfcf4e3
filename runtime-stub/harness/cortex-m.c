/* Start-up on QEMU's mps3-an547, with files by semihosting. */

enum {
  SYS_OPEN = 1,
  SYS_WRITE0 = 4,
  SYS_WRITE = 5,
  SYS_READ = 6,
  SYS_EXIT = 0x18,
  EXIT_NORMALLY = 0x20026
};

static uintptr_t inputs, results;

static uintptr_t semihost(uintptr_t operation, uintptr_t argument) {
  register uintptr_t r0 __asm__("r0") = operation, r1 __asm__("r1") = argument;
  __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
  return r0;
}

static uintptr_t on_file(uintptr_t operation, uintptr_t first, uintptr_t second, uintptr_t third) {
  const uintptr_t block[3] = {first, second, third};
  return semihost(operation, (uintptr_t)block);
}

static void harness_fail(const char *problem) {
  semihost(SYS_WRITE0, (uintptr_t)problem);
  semihost(SYS_EXIT, 0);
}

static int harness_read(void *to, size_t bytes) {
  return on_file(SYS_READ, inputs, (uintptr_t)to, bytes) == 0;
}

static void harness_write(const void *from, size_t bytes) {
  if (bytes > 0 && on_file(SYS_WRITE, results, (uintptr_t)from, bytes) != 0)
    harness_fail("cannot write the results\n");
}

static inline __attribute__((always_inline)) uint8_t *harness_stack_pointer(void) {
  uint8_t *pointer;
  __asm__ volatile("mov %0, sp" : "=r"(pointer));
  return pointer;
}

static __attribute__((noinline)) void open_and_run(void) {
  enum { READ_BINARY = 1, WRITE_BINARY = 5 };
  inputs =
      on_file(SYS_OPEN, (uintptr_t)harness_input_path, READ_BINARY, sizeof harness_input_path - 1);
  results = on_file(SYS_OPEN, (uintptr_t)harness_result_path, WRITE_BINARY,
                    sizeof harness_result_path - 1);
  harness_main();
}

void harness_start(void) {
  /* Full access to the FPU and Helium. */
  *(volatile uint32_t *)0xe000ed88 = 15u << 20;
  __asm__ volatile("dsb\n\tisb" : : : "memory");
  open_and_run();
  semihost(SYS_EXIT, EXIT_NORMALLY);
}

static void fault(void) { harness_fail("the core took a fault\n"); }

__attribute__((section(".vectors"), used)) static const struct {
  uintptr_t stack;
  void (*handlers[3])(void);
} vectors = {0x20080000, {harness_start, fault, fault}};

/* The names under which clang calls memcpy and memset on Arm. */
#define HARNESS_AEABI(suffix)                                                                      \
  void __aeabi_memcpy##suffix(void *to, const void *from, size_t n) { memcpy(to, from, n); }       \
  void __aeabi_memset##suffix(void *to, size_t n, int value) { memset(to, value, n); }             \
  void __aeabi_memclr##suffix(void *to, size_t n) { memset(to, 0, n); }
HARNESS_AEABI()
HARNESS_AEABI(4)
HARNESS_AEABI(8)
