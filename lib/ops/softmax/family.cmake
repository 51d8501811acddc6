softhalf_add_family(KERNELS backward.cc cross_entropy.cc forward.cc row.cc FAST_KERNELS short_rows.cc)
