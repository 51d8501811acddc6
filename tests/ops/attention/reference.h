// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_ATTENTION_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_ATTENTION_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void attention(const softhalf_attention_args& args, const void* q, const void* k, const void* v,
               const void* bias, const void* mask, void* y, float* statistics);
void attention_backward(const softhalf_attention_backward_args& args, const void* q, const void* k,
                        const void* v, const void* bias, const void* mask, const void* y,
                        const float* statistics, const void* dy, void* dq, void* dk, void* dv,
                        void* dbias);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_ATTENTION_REFERENCE_H_
