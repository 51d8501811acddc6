softhalf_add_family(KERNELS backward.cc forward.cc USES elementwise sums)
