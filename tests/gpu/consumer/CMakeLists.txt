# A user's project. The GPU libraries need the C++ runtime, so it enables CXX.
cmake_minimum_required(VERSION 3.18)
project(consumer C CXX)
find_package(softhalf REQUIRED COMPONENTS ${PORT})
add_executable(consumer main.c)
set_target_properties(consumer PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_compile_definitions(consumer PRIVATE COUNT_DEVICES=softhalf_${PORT}_device_count)
target_link_libraries(consumer PRIVATE softhalf::${PORT})
