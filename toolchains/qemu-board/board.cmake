# Links the project's own programs for qemu's Cortex-M boards. Your firmware needs none of this.

set(SOFTHALF_QEMU_SYSTEM qemu-system-arm -display none -monitor none -serial none -nic none
    -semihosting-config enable=on,target=native)

function(softhalf_link_for_board target machine)
  set(sizes flash_bytes=4M ram_bytes=4M)
  if(machine STREQUAL microbit)
    set(sizes flash_bytes=256K ram_bytes=16K)
  endif()
  list(TRANSFORM sizes PREPEND -Wl,--defsym=)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/startup.c)
  set_target_properties(${target} PROPERTIES SUFFIX .elf)
  target_compile_options(${target} PRIVATE -Os -ffunction-sections
                         $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions -fno-rtti>)
  target_link_options(${target} PRIVATE --specs=nano.specs --specs=rdimon.specs -nostartfiles
    -Wl,--gc-sections ${sizes} -T${CMAKE_CURRENT_FUNCTION_LIST_DIR}/sections.ld)
endfunction()
