/* Code and constants stay in flash. The link command defines each start and size. */
MEMORY {
  flash (rx) : ORIGIN = flash_start, LENGTH = flash_bytes
  ram (rw) : ORIGIN = ram_start, LENGTH = ram_bytes
}
ENTRY(reset)
SECTIONS {
  .vectors boot_start : { KEEP(*(.vectors)) }
  .text MAX(., flash_start) : { *(.text*) *(.rodata*) } > flash
  .ARM.exidx : { *(.ARM.exidx*) } > flash
  .data : ALIGN(8) { data_start = .; *(.data*) data_end = .; } > ram AT > flash
  data_load = LOADADDR(.data);
  .bss (NOLOAD) : ALIGN(8) { bss_start = .; *(.bss*) *(COMMON) bss_end = .; } > ram
  end = ALIGN(8); /* where printf's heap starts */
  stack_top = ORIGIN(ram) + LENGTH(ram);
}
