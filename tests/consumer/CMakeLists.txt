# A user's project: C only, and it knows softhalf just through find_package.
cmake_minimum_required(VERSION 3.18)
project(consumer C)
find_package(softhalf REQUIRED)
add_executable(consumer main.c)
set_target_properties(consumer PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(consumer PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(consumer PRIVATE softhalf::softhalf)
