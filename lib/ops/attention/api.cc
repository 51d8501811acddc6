#include "core/run.h"
#include "ops/attention/op.h"

using namespace softhalf;

namespace {

// The structs of release 0.1.0 end before `soft_cap`.
template <class Args>
class Upgraded {
 public:
  explicit Upgraded(const Args* given) : args_(given) {
    if (given == nullptr || given->struct_size != offsetof(Args, soft_cap)) return;
    copy_ = {};
    memcpy(&copy_, given, offsetof(Args, soft_cap));
    copy_.struct_size = sizeof copy_;
    args_ = &copy_;
  }

  const Args* get() const { return args_; }

 private:
  const Args* args_;
  Args copy_;
};

}  // namespace

softhalf_status softhalf_attention(const softhalf_context* context,
                                   const softhalf_attention_args* args, const void* q,
                                   const void* k, const void* v, const void* bias, const void* mask,
                                   void* y, float* statistics) {
  return Run(context, Upgraded(args).get(), op::Attention{{q, k, v, bias, mask, y, statistics}});
}

softhalf_status softhalf_attention_workspace(const softhalf_attention_args* args, size_t threads,
                                             softhalf_workspace_size* size) {
  return Query<op::Attention>(Upgraded(args).get(), threads, size);
}

softhalf_status softhalf_attention_backward(const softhalf_context* context,
                                            const softhalf_attention_backward_args* args,
                                            const void* q, const void* k, const void* v,
                                            const void* bias, const void* mask, const void* y,
                                            const float* statistics, const void* dy, void* dq,
                                            void* dk, void* dv, void* dbias) {
  return Run(context, Upgraded(args).get(),
             op::AttentionBackward{{q, k, v, bias, mask, y, statistics, dy, dq, dk, dv, dbias}});
}

softhalf_status softhalf_attention_backward_workspace(const softhalf_attention_backward_args* args,
                                                      size_t threads,
                                                      softhalf_workspace_size* size) {
  return Query<op::AttentionBackward>(Upgraded(args).get(), threads, size);
}
