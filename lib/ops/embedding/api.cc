#include "core/run.h"
#include "ops/embedding/op.h"

using namespace softhalf;

softhalf_status softhalf_embedding(const softhalf_context* context,
                                   const softhalf_embedding_args* args, const void* table,
                                   const void* indices, void* y) {
  return Run(context, args, op::Embedding{table, indices, y});
}

softhalf_status softhalf_embedding_backward(const softhalf_context* context,
                                            const softhalf_embedding_args* args, const void* dy,
                                            const void* indices, void* dtable) {
  return Run(context, args, op::EmbeddingBackward{dy, indices, dtable});
}

softhalf_status softhalf_embedding_backward_workspace(const softhalf_embedding_args* args,
                                                      size_t threads,
                                                      softhalf_workspace_size* size) {
  return Query<op::EmbeddingBackward>(args, threads, size);
}
