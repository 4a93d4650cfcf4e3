/* An instruction reaches only literals that come before it. They follow two bytes here, as they may
 * in any firmware. */
ENTRY(harness_start)
SECTIONS {
  .text 0x400000 : { . += 2; *(.literal .literal.*) *(.text .text.*) }
  .data 0x900000 : { *(.rodata*) *(.data*) }
  .bss : { *(.bss*) }
}
