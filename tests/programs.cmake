# Runs softhalf-check and the examples on each CPU. All must print the same digests.

set(firmware_digest c1ab0af6)
set(cnn_result "32 of 32 new images right, digest e24b7140$")

# `level` is a pattern for the level that must be chosen. The rest is what starts a program.
function(softhalf_test_programs cpu level label)
  set(expect ${scripts}/expect.sh)
  if(level STREQUAL none)
    softhalf_add_test(too-old.${cpu} LABEL ${label} COMMAND ${expect} 1 "^status 9, cpu: lacks"
                      ${ARGN} $<TARGET_FILE:softhalf-check>)
    return()
  endif()
  set(no_timing --no-timing)
  if(SOFTHALF_QEMU_MACHINE)
    set(no_timing -append --no-timing)
  endif()
  softhalf_add_test(check.${cpu} LABEL ${label}
                    COMMAND ${expect} 0 ", level ${level}$&&, 0 skipped$"
                    ${ARGN} $<TARGET_FILE:softhalf-check> ${no_timing})
  softhalf_add_test(firmware.${cpu} LABEL ${label} COMMAND ${expect} 0 "^digest ${firmware_digest}$"
                    ${ARGN} $<TARGET_FILE:softhalf-firmware>)
  softhalf_add_test(cnn.${cpu} LABEL ${label}
                    COMMAND ${expect} 0 "^channels first.*${cnn_result}&&^channels last.*${cnn_result}"
                    ${ARGN} $<TARGET_FILE:softhalf-cnn>)
  if(TARGET softhalf-train)
    softhalf_add_test(trainer.${cpu} LABEL ${label} COMMAND ${scripts}/trainer.sh short_digests
                      ${ARGN} $<TARGET_FILE:softhalf-train>)
  endif()
endfunction()

# Each of `cpus` is "<qemu CPU>=<level>".
function(softhalf_test_emulated label cpus)
  foreach(entry IN LISTS cpus)
    string(REGEX MATCH "^(.*)=([^=]*)$" matched ${entry})
    softhalf_test_programs(${CMAKE_MATCH_1} ${CMAKE_MATCH_2} ${label} ${ARGN} -cpu ${CMAKE_MATCH_1})
  endforeach()
endfunction()

if(SOFTHALF_QEMU_MACHINE)
  set(board ${SOFTHALF_QEMU_SYSTEM} -M ${SOFTHALF_QEMU_MACHINE} -kernel)
  list(GET SOFTHALF_BUILT_LEVELS -1 level)
  softhalf_test_programs(${SOFTHALF_QEMU_MACHINE} ${level} emulated ${board})
  if(TARGET softhalf-check-microbit-1)
    foreach(part 1 2 3 4)
      softhalf_add_test(check.microbit.${part} COMMAND ${SOFTHALF_QEMU_SYSTEM} -M microbit
                        -kernel $<TARGET_FILE:softhalf-check-microbit-${part}>)
    endforeach()
  endif()

  softhalf_add_program(softhalf-stack footprint.c)
  target_compile_definitions(softhalf-stack PRIVATE SOFTHALF_CORTEX_M_FAST=$<BOOL:${SOFTHALF_CORTEX_M_FAST}>)
  softhalf_add_test(stack COMMAND ${board} $<TARGET_FILE:softhalf-stack>)
  if(SOFTHALF_FLASH_LIMIT)
    add_executable(softhalf-flash footprint.c)
    target_compile_options(softhalf-flash PRIVATE -Os -ffunction-sections)
    target_link_libraries(softhalf-flash PRIVATE softhalf)
    target_link_options(softhalf-flash PRIVATE --specs=nano.specs --specs=nosys.specs -nostartfiles
                        -Wl,--gc-sections -Wl,--entry=kernels)
    softhalf_add_test(flash COMMAND ${scripts}/flash.sh ${CMAKE_NM} $<TARGET_FILE:softhalf-flash>
                      ${SOFTHALF_FLASH_LIMIT})
  endif()
elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR)
  message(FATAL_ERROR "The tests of a cross build need qemu-user, Wine or node, as the target has it")
elseif(CMAKE_CROSSCOMPILING AND NOT CMAKE_CROSSCOMPILING_EMULATOR MATCHES qemu-)
  softhalf_test_programs(${CMAKE_SYSTEM_PROCESSOR} ".*" emulated ${CMAKE_CROSSCOMPILING_EMULATOR})
elseif(CMAKE_CROSSCOMPILING)
  if(NOT SOFTHALF_TEST_CPUS)
    set(SOFTHALF_TEST_CPUS "max=.*")
  endif()
  softhalf_test_emulated(emulated "${SOFTHALF_TEST_CPUS}" ${CMAKE_CROSSCOMPILING_EMULATOR})
else()
  softhalf_test_programs(native ".*" native)
  softhalf_add_test(check.timings COMMAND ${scripts}/expect.sh 0 "adamw .* weights/s"
                    $<TARGET_FILE:softhalf-check>)
  list(JOIN SOFTHALF_BUILT_LEVELS " " levels)
  if(TARGET softhalf-train)
    softhalf_add_test(trainer.digests ENVIRONMENT "LEVELS=${levels}"
                      COMMAND ${scripts}/trainer.sh digests $<TARGET_FILE:softhalf-train>)
  endif()
  if(levels MATCHES "^sse2 ssse3 sse4 avx avx2" AND CMAKE_SIZEOF_VOID_P EQUAL 8)
    softhalf_test_emulated(old-x86 "qemu64=sse2;core2duo=ssse3;Nehalem=sse4;SandyBridge=avx"
                           qemu-x86_64)
  elseif(levels MATCHES "^avx2")
    softhalf_test_emulated(emulated "Nehalem=none" qemu-x86_64)
  endif()
endif()
