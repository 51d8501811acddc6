// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_NORM_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_NORM_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void Norm(const softhalf_norm_args& args, bool is_layer, const void* x, const void* residual,
          const void* weight, const void* bias, void* sum, void* y, float* statistics);
void NormBackward(const softhalf_norm_backward_args& args, bool is_layer, const void* x,
                  const float* statistics, const void* weight, const void* dy, const void* dsum,
                  void* dx, void* dweight, void* dbias);

inline constexpr auto rms_norm = kVariant<Norm, false>;
inline constexpr auto layer_norm = kVariant<Norm, true>;
inline constexpr auto rms_norm_backward = kVariant<NormBackward, false>;
inline constexpr auto layer_norm_backward = kVariant<NormBackward, true>;

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_NORM_REFERENCE_H_
