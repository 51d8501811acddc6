// Embeddings on a GPU.
#include "gpu/run.h"
#include "ops/embedding/device.h"
#include "ops/embedding/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// Checks the indices.
gpu_embedding_job Start(Plan& plan, const softhalf_embedding_args& args, const Tensor& indices) {
  const gpu_embedding_job job = {IndicesBelow(args.table.rows, &args.ignore_index),
                                 ShapeOf(args.y, args.flags), 0};
  AddIndexCheck(plan, job.rule, indices, job.shape.all_rows);
  return job;
}

void PlanForward(Plan& plan, const softhalf_embedding_args& args, const Tensors<op::Embedding>& t) {
  const gpu_embedding_job job = Start(plan, args, t.indices);
  plan.Add(Kernel::embedding, {t.table, t.indices, t.y, plan.state()}, job,
           EachOctet(job.shape, kLightCost));
}

void PlanBackward(Plan& plan, const softhalf_embedding_args& args,
                  const Tensors<op::EmbeddingBackward>& t) {
  const gpu_embedding_job job = Start(plan, args, t.indices);
  if (!t.dtable.is_used()) return;
  if ((args.flags & SOFTHALF_ACCUMULATE) == 0) {
    const gpu_embedding_job clearing = {job.rule, ShapeOf(args.table, 0, {t.dtable}), 0};
    plan.Add(Kernel::embedding, {kAbsent, kAbsent, t.dtable, plan.state()}, clearing,
             EachOctet(clearing.shape, kLightCost));
  }
  const Tensor keys = AddSort(plan, job.rule, t.indices, job.shape.all_rows);
  plan.Add(Kernel::embedding_backward, {t.dy, keys, t.dtable, plan.state()}, job,
           EachOctet(job.shape, kHeavyCost));
}

}  // namespace

softhalf_status softhalf_gpu_embedding(softhalf_gpu* gpu, const softhalf_embedding_args* args,
                                       softhalf_gpu_buffer table, softhalf_gpu_buffer indices,
                                       softhalf_gpu_buffer y) {
  return Run<op::Embedding>(gpu, args, {table, indices, y}, PlanForward);
}

softhalf_status softhalf_gpu_embedding_backward(softhalf_gpu* gpu,
                                                const softhalf_embedding_args* args,
                                                softhalf_gpu_buffer dy, softhalf_gpu_buffer indices,
                                                softhalf_gpu_buffer dtable) {
  return Run<op::EmbeddingBackward>(gpu, args, {dy, indices, dtable}, PlanBackward);
}
