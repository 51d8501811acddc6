#include "core/run.h"
#include "ops/gemm/op.h"
#include "ops/gemm/plain_call.h"

using namespace softhalf;

softhalf_status softhalf_gemm(const softhalf_context* context, const softhalf_gemm_args* args,
                              const void* a, const void* b, const void* bias, void* c) {
  return Run(context, args, op::Gemm{a, b, bias, c});
}

softhalf_status softhalf_gemm_activation(const softhalf_context* context,
                                         const softhalf_gemm_args* args, softhalf_function function,
                                         const void* a, const void* b, const void* bias, void* c) {
  return Run(context, args, op::GemmActivation{{a, b, bias, c}, function});
}

softhalf_status softhalf_gemm_workspace(const softhalf_gemm_args* args, size_t threads,
                                        softhalf_workspace_size* size) {
  return Query<op::Gemm>(args, threads, size);
}

softhalf_status softhalf_packed_size(const softhalf_layout* layout, size_t* bytes) {
  SOFTHALF_REQUIRE(bytes != nullptr, SOFTHALF_NULL_POINTER, "bytes: is null");
  SOFTHALF_REQUIRE(layout != nullptr, SOFTHALF_NULL_POINTER, "layout: is null");
  Operand b = {&op::Pack::kRoles[op::Pack::b_index], nullptr, SOFTHALF_NONE, 0};
  SOFTHALF_TRY(IsMarkedPacked(*layout) ? b.CheckDtype(layout->dtype) : b.Describe(*layout));
  return op::PackedBytes(*layout, bytes);
}

softhalf_status softhalf_pack(const softhalf_context* context, const softhalf_layout* layout,
                              const void* b, void* packed, size_t packed_bytes) {
  const op::PackArgs args = {sizeof args, layout, packed_bytes};
  return Run(context, &args, op::Pack{b, packed});
}
