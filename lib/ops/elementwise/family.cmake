softhalf_add_family(KERNELS elementwise.cc)
