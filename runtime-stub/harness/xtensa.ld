/* An instruction reaches only literals that come before it. */
ENTRY(harness_start)
SECTIONS {
  .text 0x400000 : SUBALIGN(4) { *(.literal .literal.*) *(.text .text.*) }
  .data 0x900000 : { *(.rodata*) *(.data*) }
  .bss : { *(.bss*) }
}
