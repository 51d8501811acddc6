# Default if: __ARM_ARCH_PROFILE == 'M'
#
# Microcontrollers, with or without an FPU: small code and a small stack come first.
set(SOFTHALF_PORT_FLAGS -Os -fno-unwind-tables -fno-asynchronous-unwind-tables)
set(SOFTHALF_PORT_COMPACT ON)
softhalf_add_level(scalar DEFINITIONS HWY_COMPILE_ONLY_SCALAR)
