include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/softhalf)
install(TARGETS softhalf EXPORT softhalf INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/softhalf TYPE INCLUDE)
if(WIN32 AND BUILD_SHARED_LIBS)
  install(FILES ${PROJECT_BINARY_DIR}/softhalf.def TYPE LIB)
endif()
install(EXPORT softhalf NAMESPACE softhalf:: FILE softhalf-targets.cmake DESTINATION ${package_dir})
foreach(port IN LISTS SOFTHALF_GPU_PORTS)
  install(TARGETS softhalf_${port} EXPORT softhalf_${port})
  install(EXPORT softhalf_${port} NAMESPACE softhalf:: FILE softhalf-${port}.cmake
          DESTINATION ${package_dir})
endforeach()
if(SOFTHALF_GPU_PORTS)
  install(TARGETS softhalf_gpu EXPORT softhalf)
endif()
install(FILES cmake/softhalf-config.cmake DESTINATION ${package_dir})
# Every release keeps the API and the ABI of those before it, across major versions too.
write_basic_package_version_file(softhalf-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/softhalf-config-version.cmake DESTINATION ${package_dir})

# Relative to the file itself, so that an installed tree can move.
file(RELATIVE_PATH pc_includedir ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN SOFTHALF_SYSTEM_LIBRARIES " " pc_libraries)
file(CONFIGURE OUTPUT softhalf.pc CONTENT [[
libdir=${pcfiledir}/..
includedir=${pcfiledir}/@pc_includedir@

Name: softhalf
Description: @PROJECT_DESCRIPTION@
Version: @PROJECT_VERSION@
Cflags: -I${includedir}
Libs: -L${libdir} -lsofthalf @pc_libraries@
]] @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/softhalf.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
