# Finds what the optional libraries and programs need. None of it reaches the core.

# Makes `target` stand for an installed header, with the folder that its name starts with. Headers
# are the same for every CPU, so the host's serve a cross build. They are copied, since their
# neighbours, such as the host's libc, must not be included.
function(softhalf_use_header target header package)
  string(TOUPPER ${target}_DIR folder)
  find_path(${folder} ${header} CMAKE_FIND_ROOT_PATH_BOTH PATHS /usr/local/include /usr/include
            DOC "The folder that holds ${header}")
  if(NOT ${folder})
    message(FATAL_ERROR "softhalf: there is no ${header}. Install ${package}, or set ${folder}.")
  endif()
  string(REGEX MATCH "^[^/]+" top ${header})
  file(COPY ${${folder}}/${top} DESTINATION ${PROJECT_BINARY_DIR}/third_party/${target}
       NO_SOURCE_PERMISSIONS FOLLOW_SYMLINK_CHAIN)
  add_library(${target} INTERFACE)
  target_include_directories(${target} SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/third_party/${target})
endfunction()

# The same, and a library for the target's CPU.
function(softhalf_use_library target header library package)
  softhalf_use_header(${target} ${header} ${package})
  string(TOUPPER ${target}_LIBRARY file)
  if(CMAKE_EXE_LINKER_FLAGS MATCHES "-static( |$)")
    set(CMAKE_FIND_LIBRARY_SUFFIXES .a)
  endif()
  find_library(${file} ${library} CMAKE_FIND_ROOT_PATH_BOTH)
  if(NOT ${file})
    message(FATAL_ERROR "softhalf: there is no lib${library} for ${CMAKE_SYSTEM_PROCESSOR}. "
                        "Install ${package} for it, or set ${file}.")
  endif()
  target_link_libraries(${target} INTERFACE ${${file}})
endfunction()
