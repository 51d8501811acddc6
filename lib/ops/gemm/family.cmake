softhalf_add_family(KERNELS activation.cc blocked.cc epilogue.cc gemm.cc gemv.cc pack.cc
                    FAST_KERNELS small_m.cc streamed.cc USES activation)
