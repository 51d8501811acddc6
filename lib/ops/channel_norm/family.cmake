softhalf_add_family(KERNELS affine.cc backward.cc folding.cc forward.cc TWINS affine.cc USES reduction)
