softhalf_add_family(KERNELS fill.cc sample.cc)
