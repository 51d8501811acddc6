# Finds Highway's headers, the only part that is used, and sets SOFTHALF_HIGHWAY_VERSION.
#
# They are the same for every target, so the host's serve a cross build too.
find_path(SOFTHALF_HIGHWAY_DIR hwy/highway.h CMAKE_FIND_ROOT_PATH_BOTH
          HINTS ${PROJECT_SOURCE_DIR}/build/deps/highway/include
          PATHS /usr/local/include /usr/include DOC "The folder that holds hwy/highway.h")
if(SOFTHALF_HIGHWAY_DIR)
  set(highway ${SOFTHALF_HIGHWAY_DIR})
else()
  message(STATUS "softhalf: Highway is not installed, so fetching 1.4.0")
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

set(numbers "")
foreach(header base.h highway.h)
  file(STRINGS "${highway}/hwy/${header}" lines REGEX "^#define HWY_(MAJOR|MINOR|PATCH) ")
  string(REGEX MATCHALL "[0-9]+" found "${lines}")
  list(APPEND numbers ${found})
endforeach()
list(JOIN numbers . SOFTHALF_HIGHWAY_VERSION)
if(SOFTHALF_HIGHWAY_VERSION VERSION_LESS 1.0.3)
  message(FATAL_ERROR "softhalf needs Highway 1.0.3 or later; ${highway} has "
                      "${SOFTHALF_HIGHWAY_VERSION}. Set SOFTHALF_HIGHWAY_DIR to a newer one.")
endif()
message(STATUS "softhalf: Highway ${SOFTHALF_HIGHWAY_VERSION} from ${highway}")

# A folder with only hwy/ in it. Its neighbours, such as the host's libc, must not be included.
set(SOFTHALF_HIGHWAY_INCLUDE ${PROJECT_BINARY_DIR}/highway-${SOFTHALF_HIGHWAY_VERSION})
file(COPY "${highway}/hwy" DESTINATION ${SOFTHALF_HIGHWAY_INCLUDE} NO_SOURCE_PERMISSIONS
     FILES_MATCHING PATTERN *.h PATTERN contrib EXCLUDE PATTERN tests EXCLUDE)
