softhalf_add_family(KERNELS sums.cc)
