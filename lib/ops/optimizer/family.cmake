softhalf_add_family(KERNELS step.cc)
