#include "api/call.h"

using namespace softhalf;

namespace {

softhalf_status RequireWorkspace(const Call& call, softhalf_workspace_size size) {
  SOFTHALF_REQUIRE(call.context().workspace_bytes >= size.least, SOFTHALF_BAD_VALUE,
                   "workspace: is smaller than the least that the workspace query reports");
  return kOk;
}

}  // namespace

softhalf_status softhalf_attention(const softhalf_context* context,
                                   const softhalf_attention_args* args, const void* q,
                                   const void* k, const void* v, const void* bias, const void* mask,
                                   void* y, float* statistics) {
  Call call;
  check::Operand operands[7];
  softhalf_layout covers[6];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Attention(args, operands, covers));
  if (statistics == nullptr) operands[6].bytes = 0;
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {q, k, v, bias, mask, y, statistics}));
  SOFTHALF_TRY(RequireWorkspace(call, SOFTHALF_AT_LEVEL(call, AttentionWorkspace)(*args, 1)));
  SOFTHALF_AT_LEVEL(call, Attention)(call.context(), *args, {q, k, v, bias, mask}, y, statistics);
  return kOk;
}

softhalf_status softhalf_attention_workspace(const softhalf_attention_args* args, size_t threads,
                                             softhalf_workspace_size* size) {
  Call call;
  check::Operand operands[7];
  softhalf_layout covers[6];
  SOFTHALF_TRY(call.BeginQuery(threads, size));
  SOFTHALF_TRY(check::Attention(args, operands, covers));
  *size = SOFTHALF_AT_LEVEL(call, AttentionWorkspace)(*args, call.context().threads);
  return kOk;
}

softhalf_status softhalf_attention_backward(const softhalf_context* context,
                                            const softhalf_attention_backward_args* args,
                                            const void* q, const void* k, const void* v,
                                            const void* bias, const void* mask, const void* y,
                                            const float* statistics, const void* dy, void* dq,
                                            void* dk, void* dv, void* dbias) {
  Call call;
  check::Operand operands[12];
  softhalf_layout covers[11];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::AttentionBackward(args, operands, covers));
  SOFTHALF_TRY(check::Buffers(call.context(), operands,
                              {q, k, v, bias, mask, y, statistics, dy, dq, dk, dv, dbias}));
  SOFTHALF_TRY(
      RequireWorkspace(call, SOFTHALF_AT_LEVEL(call, AttentionBackwardWorkspace)(*args, 1)));
  SOFTHALF_AT_LEVEL(call, AttentionBackward)
  (call.context(), *args, {q, k, v, bias, mask}, {y, statistics, dy, dq, dk, dv, dbias});
  return kOk;
}

softhalf_status softhalf_attention_backward_workspace(const softhalf_attention_backward_args* args,
                                                      size_t threads,
                                                      softhalf_workspace_size* size) {
  Call call;
  check::Operand operands[12];
  softhalf_layout covers[11];
  SOFTHALF_TRY(call.BeginQuery(threads, size));
  SOFTHALF_TRY(check::AttentionBackward(args, operands, covers));
  *size = SOFTHALF_AT_LEVEL(call, AttentionBackwardWorkspace)(*args, call.context().threads);
  return kOk;
}
