softhalf_add_family(KERNELS columns.cc lines.cc TWINS columns.cc USES softmax)
