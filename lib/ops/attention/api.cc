#include "core/run.h"
#include "ops/attention/op.h"

using namespace softhalf;

softhalf_status softhalf_attention(const softhalf_context* context,
                                   const softhalf_attention_args* args, const void* q,
                                   const void* k, const void* v, const void* bias, const void* mask,
                                   void* y, float* statistics) {
  return Run(context, args, op::Attention{{q, k, v, bias, mask, y, statistics}});
}

softhalf_status softhalf_attention_workspace(const softhalf_attention_args* args, size_t threads,
                                             softhalf_workspace_size* size) {
  return Query<op::Attention>(args, threads, size);
}

softhalf_status softhalf_attention_backward(const softhalf_context* context,
                                            const softhalf_attention_backward_args* args,
                                            const void* q, const void* k, const void* v,
                                            const void* bias, const void* mask, const void* y,
                                            const float* statistics, const void* dy, void* dq,
                                            void* dk, void* dv, void* dbias) {
  return Run(context, args,
             op::AttentionBackward{{q, k, v, bias, mask, y, statistics, dy, dq, dk, dv, dbias}});
}

softhalf_status softhalf_attention_backward_workspace(const softhalf_attention_backward_args* args,
                                                      size_t threads,
                                                      softhalf_workspace_size* size) {
  return Query<op::AttentionBackward>(args, threads, size);
}
