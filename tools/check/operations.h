// The operations that both the CPU and GPUs have, so that one case can check either.
#ifndef SOFTHALF_TOOLS_CHECK_OPERATIONS_H_
#define SOFTHALF_TOOLS_CHECK_OPERATIONS_H_

#include "softhalf/softhalf.h"

// clang-format off
#define SOFTHALF_FOR_EACH_OPERATION(MACRO)                                                    \
  MACRO(convert) MACRO(gemm) MACRO(gemm_activation)                                           \
  MACRO(softmax) MACRO(log_softmax) MACRO(softmax_backward) MACRO(log_softmax_backward)       \
  MACRO(cross_entropy)                                                                        \
  MACRO(rms_norm) MACRO(layer_norm) MACRO(rms_norm_backward) MACRO(layer_norm_backward)       \
  MACRO(activation) MACRO(activation_backward) MACRO(embedding) MACRO(embedding_backward)     \
  MACRO(add) MACRO(multiply) MACRO(scale) MACRO(row_sums) MACRO(column_sums)                  \
  MACRO(optimizer_step) MACRO(count_non_finite) MACRO(sum_squares) MACRO(scan_fp16_range)
// clang-format on

namespace check {

// The defaults are the CPU's.
struct Operations {
#define SOFTHALF_MEMBER(name) decltype(&softhalf_##name) name = softhalf_##name;
  SOFTHALF_FOR_EACH_OPERATION(SOFTHALF_MEMBER)
#undef SOFTHALF_MEMBER
  bool takes_packed_weights = true;
};

inline constexpr Operations kOnCpu = {};

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_OPERATIONS_H_
