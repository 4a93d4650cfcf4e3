/* Everything but the vectors is in the board's 2 GB of DDR, so that any model fits. */
ENTRY(harness_start)
SECTIONS {
  .vectors 0 : { KEEP(*(.vectors)) }
  .text 0x60000000 : { *(.text*) *(.rodata*) }
  .data : { *(.data*) }
  .bss : { *(.bss*) }
  /DISCARD/ : { *(.ARM.exidx*) }
}
