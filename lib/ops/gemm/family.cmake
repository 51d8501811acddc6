softhalf_add_family(KERNELS activation.cc blocked.cc epilogue.cc gemm.cc gemv.cc pack.cc slow_path.cc
                    FAST_KERNELS across.cc direct.cc narrow.cc one_row.cc small_m.cc streamed.cc
                    TWINS epilogue.cc slow_path.cc USES activation)
