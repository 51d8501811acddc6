#include "api/call.h"
#include "ops/layers.h"

using namespace softhalf;

namespace {

softhalf_status CheckIndices(const softhalf_embedding_args& args, const void* indices) {
  for (size_t i = 0; i < args.y.batch * args.y.rows; ++i) {
    const int64_t index = IndexAt(args.index_dtype, indices, i);
    SOFTHALF_REQUIRE(index == args.ignore_index || IsIndexBelow(index, args.table.rows),
                     SOFTHALF_BAD_VALUE,
                     "indices: one is neither a row of the table nor the ignore index");
  }
  return kOk;
}

}  // namespace

softhalf_status softhalf_embedding(const softhalf_context* context,
                                   const softhalf_embedding_args* args, const void* table,
                                   const void* indices, void* y) {
  Call call;
  check::Operand operands[3];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::Embedding(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {table, indices, y}));
  SOFTHALF_TRY(CheckIndices(*args, indices));
  if (check::IsEmpty(args->y)) return kOk;
  SOFTHALF_AT_LEVEL(call, Embedding)(call.context(), *args, table, indices, y);
  return kOk;
}

softhalf_status softhalf_embedding_backward(const softhalf_context* context,
                                            const softhalf_embedding_args* args, const void* dy,
                                            const void* indices, void* dtable) {
  Call call;
  check::Operand operands[3];
  SOFTHALF_TRY(call.Begin(context));
  SOFTHALF_TRY(check::EmbeddingBackward(args, operands));
  SOFTHALF_TRY(check::Buffers(call.context(), operands, {dy, indices, dtable}));
  SOFTHALF_TRY(CheckIndices(*args, indices));
  if (check::IsEmpty(args->table)) return kOk;
  SOFTHALF_AT_LEVEL(call, EmbeddingBackward)(call.context(), *args, dy, indices, dtable);
  return kOk;
}

softhalf_status softhalf_embedding_backward_workspace(const softhalf_embedding_args* args,
                                                      size_t threads,
                                                      softhalf_workspace_size* size) {
  Call call;
  check::Operand operands[3];
  SOFTHALF_TRY(call.BeginQuery(threads, size));
  SOFTHALF_TRY(check::EmbeddingBackward(args, operands));
  *size = {0, 0};
  if (check::IsEmpty(args->table)) return kOk;
  size->best = SOFTHALF_AT_LEVEL(call, EmbeddingBackwardWorkspace)(*args, call.context().threads);
  return kOk;
}
