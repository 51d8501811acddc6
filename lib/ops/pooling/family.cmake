softhalf_add_family(KERNELS axis.cc gather.cc)
