softhalf_add_family(KERNELS pointwise.cc power.cc USES activation)
