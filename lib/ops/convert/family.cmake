softhalf_add_family(KERNELS convert.cc BASELINE scalar.cc)
