softhalf_add_family(KERNELS statistics.cc BASELINE loss_scale.cc)
