softhalf_add_program(softhalf-firmware firmware/main.cc)

if(SOFTHALF_POOL)
  # The sample is built in, so that the program works wherever it is copied.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS train/sample.txt)
  file(READ train/sample.txt sample)
  file(CONFIGURE OUTPUT sample.inc CONTENT "R\"text(@sample@)text\"\n" @ONLY)

  softhalf_add_program(softhalf-train train/checkpoint.cc train/main.cc train/options.cc train/text.cc)
  target_include_directories(softhalf-train PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endif()
