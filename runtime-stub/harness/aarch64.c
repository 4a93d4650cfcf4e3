/* Start-up as a Linux program under qemu-aarch64. */

enum { SYS_OPENAT = 56, SYS_READ = 63, SYS_WRITE = 64, SYS_EXIT = 93 };

intptr_t harness_syscall(intptr_t first, uintptr_t second, uintptr_t third, uintptr_t fourth,
                         uintptr_t number);
__asm__(".text\n"
        ".global harness_start\n"
        "harness_start: mov x0, sp\n b harness_begin\n"
        ".global harness_syscall\n"
        "harness_syscall: mov x8, x4\n svc 0\n ret\n");

static intptr_t inputs, results;
static const uintptr_t *auxiliary;

static void harness_fail(const char *problem) {
  for (; *problem; ++problem)
    harness_syscall(2, (uintptr_t)problem, 1, 0, SYS_WRITE);
  harness_syscall(1, 0, 0, 0, SYS_EXIT);
}

static int harness_read(void *to, size_t bytes) {
  return harness_syscall(inputs, (uintptr_t)to, bytes, 0, SYS_READ) == (intptr_t)bytes;
}

static void harness_write(const void *from, size_t bytes) {
  if (harness_syscall(results, (uintptr_t)from, bytes, 0, SYS_WRITE) != (intptr_t)bytes)
    harness_fail("cannot write the results\n");
}

static inline __attribute__((always_inline)) uint8_t *harness_stack_pointer(void) {
  uint8_t *pointer;
  __asm__ volatile("mov %0, sp" : "=r"(pointer));
  return pointer;
}

unsigned long getauxval(unsigned long entry) {
  const uintptr_t *pair = auxiliary;
  while (pair[0] != 0 && pair[0] != entry)
    pair += 2;
  return pair[1];
}

/* The stack holds the number of arguments, those, the environment, and the auxiliary vector. */
void harness_begin(const uintptr_t *stack) {
  enum { HERE = -100, O_WRITE_NEW = 01101 };
  for (auxiliary = stack + stack[0] + 2; *auxiliary++ != 0;)
    continue;
  inputs = harness_syscall(HERE, (uintptr_t)harness_input_path, 0, 0, SYS_OPENAT);
  results = harness_syscall(HERE, (uintptr_t)harness_result_path, O_WRITE_NEW, 0600, SYS_OPENAT);
  harness_main();
  harness_syscall(0, 0, 0, 0, SYS_EXIT);
}
