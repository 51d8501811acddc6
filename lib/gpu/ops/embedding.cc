// Embedding lookup and its backward pass.
#include "gpu/ops/jobs.h"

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

softhalf_status Forward(softhalf_gpu* gpu, const softhalf_embedding_args* args, Buffer table,
                        Buffer indices, Buffer y) {
  const StandardFpMode mode;
  check::Operand operands[3];
  SOFTHALF_TRY(check::Embedding(args, operands));
  SOFTHALF_TRY(
      Bind(gpu, operands, {SOFTHALF_NAMED(table), SOFTHALF_NAMED(indices), SOFTHALF_NAMED(y)}));
  const gpu_index_job job = JobOf(*args);
  Plan plan(gpu);
  AddIndexCheck(plan, job, indices);
  plan.Add(Kernel::embedding, {table, indices, y, plan.state()}, job,
           EachElement(job.shape, kLightCost));
  return plan.Run();
}

softhalf_status Backward(softhalf_gpu* gpu, const softhalf_embedding_args* args, Buffer dy,
                         Buffer indices, Buffer dtable) {
  const StandardFpMode mode;
  check::Operand operands[3];
  SOFTHALF_TRY(check::EmbeddingBackward(args, operands));
  SOFTHALF_TRY(
      Bind(gpu, operands, {SOFTHALF_NAMED(dy), SOFTHALF_NAMED(indices), SOFTHALF_NAMED(dtable)}));
  const gpu_index_job job = JobOf(*args);
  const uint64_t rows = job.shape.all_rows;
  Plan plan(gpu);
  AddIndexCheck(plan, job, indices);
  if (!dtable.is_used()) return plan.Run();
  if ((args->flags & SOFTHALF_ACCUMULATE) == 0) {
    gpu_index_job clearing = job;
    clearing.shape = ShapeOf(args->table, 0);
    plan.Add(Kernel::embedding, {kAbsent, kAbsent, dtable, plan.state()}, clearing,
             EachElement(clearing.shape, kLightCost));
  }
  plan.NeedScratch(sizeof(uint32_t) * rows);
  plan.Add(Kernel::link_rows, {indices, kScratch}, job, {Work::kItems, rows, 8 * rows});
  const uint64_t strip = std::min<uint32_t>(job.shape.cols, GPU_STRIP);
  plan.Add(Kernel::embedding_backward, {dy, indices, kScratch, dtable, plan.state()}, job,
           {Work::kItems, rows * DivideUp(job.shape.cols, strip) * strip, kHeavyCost});
  return plan.Run();
}

}  // namespace

softhalf_status softhalf_gpu_embedding(softhalf_gpu* gpu, const softhalf_embedding_args* args,
                                       softhalf_gpu_buffer table, softhalf_gpu_buffer indices,
                                       softhalf_gpu_buffer y) {
  return Forward(gpu, args, table, indices, y);
}

softhalf_status softhalf_gpu_embedding_backward(softhalf_gpu* gpu,
                                                const softhalf_embedding_args* args,
                                                softhalf_gpu_buffer dy, softhalf_gpu_buffer indices,
                                                softhalf_gpu_buffer dtable) {
  return Backward(gpu, args, dy, indices, dtable);
}
