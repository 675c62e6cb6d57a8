/* Arm's MPS2 board with the AN386 image, a Cortex-M4, as QEMU emulates it. */
MEMORY {
  FLASH (rx) : ORIGIN = 0x00000000, LENGTH = 4M
  RAM (rw) : ORIGIN = 0x20000000, LENGTH = 4M
}

ENTRY(reset)

SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > FLASH
  .ARM.exidx : { *(.ARM.exidx*) } > FLASH
  .data : { dataStart = .; *(.data*) dataEnd = .; } > RAM AT > FLASH
  dataImage = LOADADDR(.data);
  .bss : { bssStart = .; *(.bss*) *(COMMON) bssEnd = .; } > RAM

  /* The C library's heap, for printf, grows from here towards the stack. */
  end = ALIGN(8);
  stackTop = ORIGIN(RAM) + LENGTH(RAM);
}
