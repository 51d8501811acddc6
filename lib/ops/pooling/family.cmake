softhalf_add_family(KERNELS axis.cc gather.cc global.cc TWINS axis.cc gather.cc USES reduction)
