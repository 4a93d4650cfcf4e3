/* For QEMU's mps3-an547 board, whose loader clears the RAM. Your board has its own. */

#include <stdint.h>

int main(void);

void reset(void) {
  enum { ALLOW_FPU = 15 << 20, SYS_EXIT = 0x18, SUCCESS = 0x20026, FAILURE = 0x20023 };
  *(volatile uint32_t *)0xe000ed88 |= ALLOW_FPU;
  __asm__ volatile("dsb\n\tisb");
  const uint32_t outcome = main() == 0 ? SUCCESS : FAILURE;
  __asm__ volatile("mov r0, %0\n\tmov r1, %1\n\tbkpt 0xab"
                   :
                   : "r"(SYS_EXIT), "r"(outcome)
                   : "r0", "r1");
}

extern char stack_top[];
__attribute__((section(".vectors"), used)) static const struct {
  void *stack;
  void (*reset)(void);
} vectors = {stack_top, reset};
