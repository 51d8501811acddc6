#include "api/call.h"
#include "check/packed.h"
#include "check/plain_gemm.h"
#include "ops/layers.h"

using namespace softhalf;

namespace {

// Checks a call, and moves a packed B past its header.
SOFTHALF_INLINE softhalf_status Begin(Call& call, const softhalf_context* context,
                                      const softhalf_gemm_args* args, GemmBuffers& buffers) {
  SOFTHALF_TRY(call.Begin(context));
  if (!SOFTHALF_COMPACT &&
      check::IsPlainGemm(call.context(), args, buffers.a, buffers.b, buffers.bias, buffers.c))
    return kOk;
  SOFTHALF_TRY(
      check::GemmCall(call.context(), args, {buffers.a, buffers.b, buffers.bias, buffers.c}));
  if ((args->flags & SOFTHALF_PACKED_B) != 0 && buffers.b != nullptr) {
    buffers.b = static_cast<const char*>(buffers.b) + check::kPackedHeaderBytes;
  }
  return kOk;
}

}  // namespace

softhalf_status softhalf_gemm(const softhalf_context* context, const softhalf_gemm_args* args,
                              const void* a, const void* b, const void* bias, void* c) {
  Call call;
  GemmBuffers buffers = {a, b, bias, c};
  SOFTHALF_TRY(Begin(call, context, args, buffers));
  if (!check::IsEmpty(args->c)) SOFTHALF_AT_LEVEL(call, Gemm)(call.context(), *args, buffers);
  return kOk;
}

softhalf_status softhalf_gemm_activation(const softhalf_context* context,
                                         const softhalf_gemm_args* args, softhalf_function function,
                                         const void* a, const void* b, const void* bias, void* c) {
  Call call;
  GemmBuffers buffers = {a, b, bias, c};
  SOFTHALF_TRY(Begin(call, context, args, buffers));
  SOFTHALF_TRY(check::Function(function));
  if (!check::IsEmpty(args->c))
    SOFTHALF_AT_LEVEL(call, GemmActivation)(call.context(), *args, function, buffers);
  return kOk;
}

softhalf_status softhalf_gemm_workspace(const softhalf_gemm_args* args, size_t threads,
                                        softhalf_workspace_size* size) {
  Call call;
  check::Operand operands[4];
  SOFTHALF_TRY(call.BeginQuery(threads, size));
  SOFTHALF_TRY(check::Gemm(args, operands));
  *size = {0, 0};
  if (!check::IsEmpty(args->c)) {
    size->best = SOFTHALF_AT_LEVEL(call, GemmWorkspace)(*args, call.context().threads);
  }
  return kOk;
}

softhalf_status softhalf_packed_size(const softhalf_layout* layout, size_t* bytes) {
  SOFTHALF_REQUIRE(bytes != nullptr, SOFTHALF_NULL_POINTER, "bytes: is null");
  if (layout != nullptr && check::IsMarkedPacked(*layout))
    return check::PackedBytes(*layout, bytes);
  check::Operand operand;
  return check::Weights(layout, &operand, bytes);
}

softhalf_status softhalf_pack(const softhalf_context* context, const softhalf_layout* layout,
                              const void* b, void* packed, size_t packed_bytes) {
  static constexpr check::Role kPacked = SOFTHALF_ROLE("packed", check::kOutput);
  Call call;
  check::Operand operands[2];
  size_t needed = 0;
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Weights(layout, &operands[0], &needed));
  SOFTHALF_REQUIRE(packed_bytes >= needed, SOFTHALF_BAD_VALUE,
                   "packed_bytes: is less than softhalf_packed_size gives");
  operands[1] = {&kPacked, nullptr, layout->dtype, needed};
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {b, packed}));
  const check::PackedHeader header = check::HeaderFor(*layout);
  memset(packed, 0, check::kPackedHeaderBytes);
  memcpy(packed, &header, sizeof header);
  if (!check::IsEmpty(*layout)) {
    void* groups = static_cast<char*>(packed) + check::kPackedHeaderBytes;
    SOFTHALF_AT_LEVEL(call, PackWeights)(call.context(), *layout, b, groups);
  }
  return kOk;
}
