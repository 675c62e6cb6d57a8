/* bootAddress, memoryStart and memoryBytes come from the command line. */
ENTRY(onReset)
SECTIONS {
  .boot bootAddress : { KEEP(*(.boot)) }
  .text (memoryStart + 4K) : { *(.literal* .text .text.* .rodata .rodata.* .srodata .srodata.*) }
  .ARM.exidx : { *(.ARM.exidx*) }
  . = ALIGN(64K) + 64K;
  .data : { *(.data .data.* .sdata .sdata.*) }
  .bss : { bssStart = .; *(.sbss .sbss.* .bss .bss.* COMMON) bssEnd = .; }
  stackTop = ALIGN(4K) + 128K;
  poolStart = stackTop;
  poolEnd = memoryStart + memoryBytes;
}
