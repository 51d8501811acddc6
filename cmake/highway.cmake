# Finds Highway's headers, the only part that is used, and sets SOFTHALF_HIGHWAY_VERSION.

set(oldest_highway 1.0.3)

function(softhalf_highway_version result folder)
  set(numbers "")
  foreach(header base.h highway.h)
    file(STRINGS "${folder}/hwy/${header}" lines REGEX "^#define HWY_(MAJOR|MINOR|PATCH) ")
    string(REGEX MATCHALL "[0-9]+" found "${lines}")
    list(APPEND numbers ${found})
  endforeach()
  list(JOIN numbers . version)
  set(${result} "${version}" PARENT_SCOPE)
endfunction()

# Searches for a Highway that is new enough. The headers are the same for every target, so the
# host's serve a cross build too.
function(softhalf_find_highway)
  set(too_old "")
  while(NOT SOFTHALF_HIGHWAY_DIR)
    unset(SOFTHALF_HIGHWAY_DIR CACHE)
    find_path(SOFTHALF_HIGHWAY_DIR hwy/highway.h CMAKE_FIND_ROOT_PATH_BOTH
              HINTS ${PROJECT_SOURCE_DIR}/third_party/highway  # in the source archive
                    ${PROJECT_SOURCE_DIR}/build/deps/highway/include
              PATHS /usr/local/include /usr/include DOC "The folder that holds hwy/highway.h")
    if(NOT SOFTHALF_HIGHWAY_DIR)
      return()
    endif()
    set(folder ${SOFTHALF_HIGHWAY_DIR})
    softhalf_highway_version(version "${folder}")
    if(NOT version VERSION_LESS oldest_highway)
      return()
    endif()
    unset(SOFTHALF_HIGHWAY_DIR CACHE)
    if(folder IN_LIST too_old)  # below a sysroot, CMake may not ignore it
      return()
    endif()
    message(STATUS "softhalf: Highway ${version} in ${folder} is too old")
    list(APPEND too_old ${folder})
    list(APPEND CMAKE_IGNORE_PATH ${folder})
  endwhile()
endfunction()

softhalf_find_highway()
if(SOFTHALF_HIGHWAY_DIR)
  set(highway ${SOFTHALF_HIGHWAY_DIR})
else()
  message(STATUS "softhalf: no Highway ${oldest_highway} or later is installed, so fetching 1.4.0")
  include(FetchContent)
  FetchContent_Declare(softhalf_highway
    GIT_REPOSITORY https://github.com/google/highway.git
    GIT_TAG 2607d3b5b0113992fe84d3848859eae13b3b52c1
    SOURCE_SUBDIR hwy)  # has no CMakeLists.txt, so nothing of it is built
  FetchContent_MakeAvailable(softhalf_highway)
  set(highway ${softhalf_highway_SOURCE_DIR})
endif()
if(NOT EXISTS "${highway}/hwy/highway.h")
  message(FATAL_ERROR "SOFTHALF_HIGHWAY_DIR is ${highway}, which has no hwy/highway.h")
endif()

softhalf_highway_version(SOFTHALF_HIGHWAY_VERSION "${highway}")
if(SOFTHALF_HIGHWAY_VERSION VERSION_LESS oldest_highway)
  message(FATAL_ERROR "softhalf needs Highway ${oldest_highway} or later; ${highway} has "
                      "${SOFTHALF_HIGHWAY_VERSION}. Set SOFTHALF_HIGHWAY_DIR to a newer one.")
endif()
message(STATUS "softhalf: Highway ${SOFTHALF_HIGHWAY_VERSION} from ${highway}")

# A folder with only hwy/ in it. Its neighbours, such as the host's libc, must not be included.
set(SOFTHALF_HIGHWAY_INCLUDE ${PROJECT_BINARY_DIR}/highway-${SOFTHALF_HIGHWAY_VERSION})
file(COPY "${highway}/hwy" DESTINATION ${SOFTHALF_HIGHWAY_INCLUDE} NO_SOURCE_PERMISSIONS
     FILES_MATCHING PATTERN *.h PATTERN contrib EXCLUDE PATTERN tests EXCLUDE)
