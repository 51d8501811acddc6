softhalf_add_family(KERNELS activation.cc FAST_KERNELS table.cc)
