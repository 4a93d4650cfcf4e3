ENTRY(harness_start)
SECTIONS {
  .text 0x400000 : { *(.text .text.*) }
  .rodata 0x4000000 : { *(.rodata*) }
  .data ALIGN(0x10000) : { *(.data*) *(.got*) }
  .bss ALIGN(0x10000) : { *(.bss*) }
}
