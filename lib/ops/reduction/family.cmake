softhalf_add_family(KERNELS cumulative.cc fold.cc reduce.cc scatter.cc TWINS fold.cc)
