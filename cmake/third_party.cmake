# Finds what the optional libraries and programs need. None of it reaches the core.

# Makes `target` stand for installed headers, each with the folder that its name starts with.
# Headers are the same for every CPU, so the host's serve a cross build. They are copied, since their
# neighbours, such as the host's libc, must not be included.
function(softhalf_use_headers target headers package)
  set(copies ${PROJECT_BINARY_DIR}/third_party/${target})
  foreach(header IN LISTS headers)
    string(REGEX MATCH "^[^/]+" top ${header})
    string(MAKE_C_IDENTIFIER SOFTHALF_${top}_DIR folder)
    string(TOUPPER ${folder} folder)
    find_path(${folder} ${header} CMAKE_FIND_ROOT_PATH_BOTH PATHS /usr/local/include /usr/include
              DOC "The folder that holds ${header}")
    if(NOT ${folder})
      message(FATAL_ERROR "softhalf: there is no ${header}. Install ${package}, or set ${folder}.")
    endif()
    # Debian's png.h is a link to another folder.
    get_filename_component(original ${${folder}}/${top} REALPATH)
    file(COPY ${original} DESTINATION ${copies} NO_SOURCE_PERMISSIONS)
  endforeach()
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${copies})
endfunction()

# The same, and libraries for the target's CPU.
function(softhalf_use_libraries target headers libraries package)
  softhalf_use_headers(${target} "${headers}" ${package})
  if(CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  endif()
  foreach(library IN LISTS libraries)
    string(MAKE_C_IDENTIFIER SOFTHALF_${library}_LIBRARY file)
    string(TOUPPER ${file} file)
    find_library(${file} ${library} CMAKE_FIND_ROOT_PATH_BOTH)
    if(NOT ${file})
      message(FATAL_ERROR "softhalf: there is no lib${library} for ${CMAKE_SYSTEM_PROCESSOR}. "
                          "Install ${package} for it, or set ${file}.")
    endif()
    target_link_libraries(${target} INTERFACE ${${file}})
  endforeach()
endfunction()
