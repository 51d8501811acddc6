option(SOFTHALF_CBLAS "Build libsofthalf_cblas, which needs SOFTHALF_POOL" ON)
option(SOFTHALF_PYTHON "Build the Python extension module, as pip does" OFF)

# For a shared object with the core inside: it must not export that copy to the rest of a process.
function(softhalf_hide_core target)
  if(NOT APPLE)
    target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--gc-sections)
  endif()
endfunction()

if(SOFTHALF_CBLAS AND SOFTHALF_POOL)
  add_subdirectory(cblas)
endif()
if(SOFTHALF_SAFETENSORS OR SOFTHALF_PRETRAINED)
  add_subdirectory(safetensors)
endif()
if(SOFTHALF_PYTHON)
  add_subdirectory(python)
endif()
