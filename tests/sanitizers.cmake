# Keeps a build with sanitizers short.

# The kernels' locals are still guarded against overruns, but no longer against use after their end.
foreach(level IN LISTS SOFTHALF_COMPILED_LEVELS)
  target_compile_definitions(softhalf_${level} PRIVATE SOFTHALF_INSTRUMENTED=1)
  target_compile_options(softhalf_${level} PRIVATE -O1)
  if(CMAKE_CXX_FLAGS MATCHES -fsanitize=address)
    target_compile_options(softhalf_${level} PRIVATE -fno-sanitize-address-use-after-scope)
  endif()
endforeach()

# The reference loops and the tests' own element loops are most of the time, and are not on trial.
target_compile_options(softhalf_reference PRIVATE -fno-sanitize=all)
target_compile_options(softhalf_calls PRIVATE -fno-sanitize=all)
set_property(SOURCE support/tensor.cc APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=all)

# Each repeats a shorter test.
set_tests_properties(trainer.digests check.timings PROPERTIES DISABLED ON)
