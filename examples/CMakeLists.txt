softhalf_add_program(softhalf-firmware firmware/main.cc)
softhalf_add_program(softhalf-cnn cnn/main.cc)
target_compile_options(softhalf-cnn PRIVATE -Os)  # its time is the kernels'

# The sample is built in, so that the programs work wherever they are copied.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS train/sample.txt)
file(READ train/sample.txt sample)
file(CONFIGURE OUTPUT sample.inc CONTENT "R\"text(@sample@)text\"\n" @ONLY)

if(SOFTHALF_POOL AND NOT WIN32)  # it replaces its checkpoints with POSIX calls
  softhalf_add_program(softhalf-train train/checkpoint.cc train/file.cc train/main.cc
                       train/options.cc train/text.cc)
  target_include_directories(softhalf-train PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(softhalf-train PRIVATE $<$<CONFIG:Release>:-O1>)  # its time is the kernels'
endif()

if(SOFTHALF_GPU_PORTS)
  # softhalf-check and the tests use it too.
  add_library(softhalf_devices STATIC gpu/devices.cc)
  softhalf_set_common_flags(softhalf_devices)
  target_include_directories(softhalf_devices PUBLIC gpu)
  foreach(port IN LISTS SOFTHALF_GPU_PORTS)
    string(TOUPPER ${port} name)
    target_compile_definitions(softhalf_devices PRIVATE SOFTHALF_HAVE_${name}=1)
    target_link_libraries(softhalf_devices PUBLIC softhalf::${port})
  endforeach()

  # The tests link these to an emulator too.
  add_library(softhalf_gpu_models OBJECT gpu/cnn.cc gpu/main.cc gpu/transformer.cc)
  softhalf_set_common_flags(softhalf_gpu_models)
  target_include_directories(softhalf_gpu_models PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_options(softhalf_gpu_models PRIVATE $<$<CONFIG:Release>:-O1>)  # its time is the kernels'
  target_link_libraries(softhalf_gpu_models PUBLIC softhalf_devices)
  softhalf_add_program(softhalf-gpu-train)
  target_link_libraries(softhalf-gpu-train PRIVATE softhalf_gpu_models)
endif()
