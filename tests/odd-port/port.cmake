# A port outside ports/, made by following docs/porting.md. It takes whichever vectors the
# compiler's default flags allow. Its level `own` replaces every kernel that a port can.
option(ODD_PORT_COMPACT "One scalar level, as on a microcontroller" OFF)
if(ODD_PORT_COMPACT)
  set(SOFTHALF_PORT_COMPACT ON)
  softhalf_add_level(own DEFINITIONS OWN_KERNELS HWY_COMPILE_ONLY_SCALAR)
else()
  softhalf_add_level(odd)
  softhalf_add_level(own DEFINITIONS OWN_KERNELS INHERITS odd REBUILDS attention convert gemm)
endif()
