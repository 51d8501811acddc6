// The reference loops of this family: see reference/loops.h.
#ifndef SOFTHALF_TESTS_OPS_RANDOM_REFERENCE_H_
#define SOFTHALF_TESTS_OPS_RANDOM_REFERENCE_H_

#include "reference/loops.h"

namespace reference {

void random(const softhalf_random_args& args, void* y);
void dropout(const softhalf_dropout_args& args, const void* x, void* y);
void sample(const softhalf_sample_args& args, const void* logits, void* tokens);

}  // namespace reference

#endif  // SOFTHALF_TESTS_OPS_RANDOM_REFERENCE_H_
