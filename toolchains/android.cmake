# Android, by the NDK in ANDROID_NDK_HOME. Its own variables choose another ABI or release.
if(NOT EXISTS "$ENV{ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake")
  message(FATAL_ERROR "Set the environment variable ANDROID_NDK_HOME to the folder of an Android NDK")
endif()
set(ANDROID_ABI arm64-v8a CACHE STRING "The NDK's name of the CPU")
set(ANDROID_PLATFORM android-24 CACHE STRING "The oldest Android to run on")
include("$ENV{ANDROID_NDK_HOME}/build/cmake/android.toolchain.cmake")

# A static program needs only the kernel, so it runs on any Linux.
find_program(SOFTHALF_QEMU NAMES qemu-aarch64 qemu-aarch64-static)
if(SOFTHALF_QEMU AND ANDROID_ABI STREQUAL arm64-v8a)
  set(CMAKE_CROSSCOMPILING_EMULATOR ${SOFTHALF_QEMU})
endif()
