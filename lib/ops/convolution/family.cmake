softhalf_add_family(KERNELS backward.cc dense.cc depthwise.cc epilogue.cc forward.cc patches.cc
                            weights.cc
                    FAST_KERNELS sliding.cc TWINS epilogue.cc USES activation tensor)
