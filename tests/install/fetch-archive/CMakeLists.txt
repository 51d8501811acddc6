# A user's project, which fetches the source archive.
cmake_minimum_required(VERSION 3.24)
project(app C)
include(FetchContent)
FetchContent_Declare(softhalf URL "file://${SOFTHALF_ARCHIVE}")
FetchContent_MakeAvailable(softhalf)
add_executable(app ../app/digests.c ../app/main.c)
target_link_libraries(app PRIVATE softhalf::softhalf)
