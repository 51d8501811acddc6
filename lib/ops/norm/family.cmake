softhalf_add_family(KERNELS backward.cc forward.cc FAST_KERNELS short_rows.cc USES elementwise sums)
