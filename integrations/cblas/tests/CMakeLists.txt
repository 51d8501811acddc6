# A user's project: C only, and it knows the installed library just through find_package.
cmake_minimum_required(VERSION 3.18)
project(cblas_consumer C)
find_package(softhalf REQUIRED)
add_executable(consumer cblas_test.c)
target_link_libraries(consumer PRIVATE softhalf::cblas)
