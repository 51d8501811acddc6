// Embeddings on a GPU.
#include "gpu/run.h"
#include "ops/embedding/device.h"
#include "ops/embedding/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

gpu_index_job JobOf(const softhalf_embedding_args& args) {
  return {static_cast<uint64_t>(args.ignore_index),
          ShapeOf(args.y, args.flags),
          Narrow(std::min<size_t>(args.table.rows, UINT32_MAX)),
          0,
          0,
          0};
}

void PlanForward(Plan& plan, const softhalf_embedding_args& args, const Tensors<op::Embedding>& t) {
  const gpu_index_job job = JobOf(args);
  AddIndexCheck(plan, job, t.indices);
  plan.Add(Kernel::embedding, {t.table, t.indices, t.y, plan.state()}, job,
           EachElement(job.shape, kLightCost));
}

void PlanBackward(Plan& plan, const softhalf_embedding_args& args,
                  const Tensors<op::EmbeddingBackward>& t) {
  const gpu_index_job job = JobOf(args);
  const uint64_t rows = job.shape.all_rows;
  AddIndexCheck(plan, job, t.indices);
  if (!t.dtable.is_used()) return;
  if ((args.flags & SOFTHALF_ACCUMULATE) == 0) {
    gpu_index_job clearing = job;
    clearing.shape = ShapeOf(args.table, 0);
    plan.Add(Kernel::embedding, {kAbsent, kAbsent, t.dtable, plan.state()}, clearing,
             EachElement(clearing.shape, kLightCost));
  }
  plan.NeedScratch(sizeof(uint32_t) * rows);
  plan.Add(Kernel::link_rows, {t.indices, kScratch}, job, {Work::kItems, rows, 8 * rows});
  const uint64_t block = std::min<uint32_t>(job.shape.cols, GPU_COLUMN_BLOCK);
  plan.Add(Kernel::embedding_backward, {t.dy, t.indices, kScratch, t.dtable, plan.state()}, job,
           {Work::kItems, rows * DivideUp(job.shape.cols, block) * block, kHeavyCost});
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
