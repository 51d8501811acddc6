if(SOFTHALF_POOL)
  # The sample is built in, so that the program works wherever it is copied.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS train/sample.txt)
  file(READ train/sample.txt sample)
  file(CONFIGURE OUTPUT sample.inc CONTENT "R\"text(@sample@)text\"\n" @ONLY)

  add_executable(softhalf-train train/main.cc train/options.cc train/text.cc)
  softhalf_add_program_flags(softhalf-train)
  target_include_directories(softhalf-train PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(softhalf-train PRIVATE softhalf::softhalf)
endif()
