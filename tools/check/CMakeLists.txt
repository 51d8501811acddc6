set(SOFTHALF_CHECK_CASES core_cases.cc transformer_cases.cc trial.cc)
list(TRANSFORM SOFTHALF_CHECK_CASES PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(SOFTHALF_CHECK_CASES ${SOFTHALF_CHECK_CASES} PARENT_SCOPE)
set(sources ${SOFTHALF_CHECK_CASES} cpu_features.cc main.cc timings.cc)

softhalf_add_program(softhalf-check ${sources})
target_compile_options(softhalf-check PRIVATE -Os -fno-exceptions)
set_target_properties(softhalf-check PROPERTIES LINKER_LANGUAGE C)

# qemu's only true Cortex-M0, which faults on what a later core would let pass, has 16 KiB of RAM.
if(SOFTHALF_QEMU_MACHINE AND CMAKE_CXX_FLAGS MATCHES cortex-m0)
  set(SOFTHALF_QEMU_MACHINE microbit)
  softhalf_add_program(softhalf-check-microbit ${sources})
  target_compile_definitions(softhalf-check-microbit PRIVATE SOFTHALF_CHECK_BYTES=8400)
endif()
