# A user's project: C only, and it knows softhalf just through find_package.
cmake_minimum_required(VERSION 3.18)
project(app C)
find_package(softhalf 0.1 REQUIRED)
add_executable(app ../app/digests.c ../app/main.c)
set_target_properties(app PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_compile_options(app PRIVATE -Wall -Wextra -Wpedantic -Werror)
target_link_libraries(app PRIVATE softhalf::softhalf)
