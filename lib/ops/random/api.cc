#include "core/run.h"
#include "ops/random/op.h"

using namespace softhalf;

softhalf_status softhalf_random(const softhalf_context* context, const softhalf_random_args* args,
                                void* y) {
  return Run(context, args, op::Random{{y}});
}

softhalf_status softhalf_dropout(const softhalf_context* context, const softhalf_dropout_args* args,
                                 const void* x, void* y) {
  return Run(context, args, op::Dropout{{x, y}});
}

softhalf_status softhalf_sample(const softhalf_context* context, const softhalf_sample_args* args,
                                const void* logits, void* tokens) {
  return Run(context, args, op::Sample{{logits, tokens}});
}
