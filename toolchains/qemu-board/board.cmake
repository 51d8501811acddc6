# Links the project's own programs for qemu's Cortex-M boards. Your firmware needs none of this.

set(SOFTHALF_QEMU_SYSTEM qemu-system-arm -display none -monitor none -serial none -nic none
    -semihosting-config enable=on,target=native)

function(softhalf_link_for_board target machine)
  set(map boot_start=0 flash_start=0 flash_bytes=4M ram_start=0x20000000 ram_bytes=4M)
  if(machine STREQUAL microbit)
    set(map boot_start=0 flash_start=0 flash_bytes=256K ram_start=0x20000000 ram_bytes=16K)
  elseif(machine STREQUAL mps2-an505)  # It starts in the secure state, at these aliases.
    set(map boot_start=0x10000000 flash_start=0x10000000 flash_bytes=4M ram_start=0x38000000 ram_bytes=4M)
  elseif(machine STREQUAL mps3-an547)  # The memory that it boots from has only 512 KiB.
    set(map boot_start=0 flash_start=0x11000000 flash_bytes=2M ram_start=0x31000000 ram_bytes=4M)
  endif()
  list(TRANSFORM map PREPEND -Wl,--defsym=)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/startup.c)
  set_target_properties(${target} PROPERTIES SUFFIX .elf)
  target_compile_options(${target} PRIVATE -Os -ffunction-sections
                         $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti>)
  target_link_options(${target} PRIVATE --specs=nano.specs --specs=rdimon.specs -nostartfiles
    -Wl,--gc-sections ${map} -T${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sections.ld)
endfunction()
