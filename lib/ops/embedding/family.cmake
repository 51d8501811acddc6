softhalf_add_family(KERNELS embedding.cc)
