softhalf_add_family(KERNELS backward.cc decode.cc forward.cc gradients.cc matmul.cc panels.cc
                    prefill.cc problem.cc scores.cc slow_path.cc)
