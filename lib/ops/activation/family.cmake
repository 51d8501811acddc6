softhalf_add_family(KERNELS activation.cc)
