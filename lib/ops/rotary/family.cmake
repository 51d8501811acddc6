softhalf_add_family(KERNELS rotary.cc)
