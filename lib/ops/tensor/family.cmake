softhalf_add_family(KERNELS copy.cc pad.cc TWINS copy.cc)
