softhalf_add_family(KERNELS backward.cc dense.cc depthwise.cc epilogue.cc forward.cc patches.cc
                            tiles.cc weights.cc
                    FAST_KERNELS planar.cc scanlines.cc sliding.cc TWINS epilogue.cc USES activation tensor)
