/* Code and constants stay in flash. The link command defines flash_bytes and ram_bytes. */
MEMORY {
  flash (rx) : ORIGIN = 0, LENGTH = flash_bytes
  ram (rw) : ORIGIN = 0x20000000, LENGTH = ram_bytes
}
ENTRY(reset)
SECTIONS {
  .text : { KEEP(*(.vectors)) *(.text*) *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > ram AT > flash
  data_load = LOADADDR(.data);
  .bss (NOLOAD) : ALIGN(8) { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > ram
  end = ALIGN(8); /* where printf's heap starts */
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
