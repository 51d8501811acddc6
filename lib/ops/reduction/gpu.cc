// Reductions, cumulative sums and scatter-add on a GPU.
#include "ops/reduction/gpu.h"
#include "gpu/run.h"
#include "ops/reduction/device.h"
#include "ops/reduction/op.h"
#include "ops/tensor/gpu.h"

namespace softhalf::gpu {

static_assert(Agree(GPU_SUM, SOFTHALF_SUM) && Agree(GPU_MEAN, SOFTHALF_MEAN) &&
              Agree(GPU_VARIANCE, SOFTHALF_VARIANCE) && Agree(GPU_NORM, SOFTHALF_NORM) &&
              Agree(GPU_MAX, SOFTHALF_MAX) && Agree(GPU_MIN, SOFTHALF_MIN) &&
              Agree(GPU_ARGMAX, SOFTHALF_ARGMAX) && Agree(GPU_ARGMIN, SOFTHALF_ARGMIN) &&
              Agree(GPU_LOGSUMEXP, SOFTHALF_LOGSUMEXP));

Folder::Folder(Plan& plan, const Tensor& x, const Axes& lines, Axes terms, size_t set_size)
    : plan_(plan), x_(x.WithStep(1)), job_() {
  const size_t count = terms.count();
  if (Saturated(lines.count(), count) > kMostElements) plan.Refuse(kTooManyElements);
  job_.lines = lines.As<gpu_pair_walk>();
  job_.terms = terms.Merge().As<gpu_pair_walk>();
  job_.shape = {Narrow(lines.count()), Narrow(count), Narrow(DivideUp(count, SPEC_REDUCE_BLOCK)),
                Narrow(set_size)};
  takes_turns_ = lines.count() > 1 && lines.stride(0) < terms.stride(0);
}

Tensor Folder::NewBlocks() const {
  return plan_.Scratch(SOFTHALF_INT64, uint64_t{job_.shape.lines} * job_.shape.blocks);
}

Tensor Folder::NewMeasures() const { return plan_.Scratch(SOFTHALF_FP32, uint64_t{2} * sets()); }

void Folder::Fold(uint32_t pass, const Tensor& blocks, const Tensor& measures, const Tensor& dy) {
  const RowWork rows =
      EachRow(plan_, Kernel::fold_blocks, uint64_t{job_.shape.lines} * job_.shape.blocks,
              std::min<uint32_t>(job_.shape.terms, SPEC_REDUCE_BLOCK), kLightCost, takes_turns_);
  job_.pass = pass;
  job_.teams = rows.teams;
  plan_.Add(Kernel::fold_blocks, {x_, dy.WithStep(1), measures.WithStep(1), blocks}, job_,
            rows.work);
}

void Folder::FoldExtremes(bool is_least, bool zeros_are_equal, const Tensor& blocks) {
  job_.zeros_are_equal = zeros_are_equal;
  Fold(is_least ? GPU_FOLD_LEAST : GPU_FOLD_LARGEST, blocks);
}

void Folder::Measure(uint32_t pass, const Tensor& blocks, const Tensor& measures) {
  job_.pass = pass;
  plan_.Add(Kernel::measure_sets, {x_, blocks, measures}, job_,
            EachItem(sets(), kLightCost * job_.shape.set_size * job_.shape.blocks + kHeavyCost));
}

void Folder::FoldSquares(bool centres, const float* epsilon, const Tensor& blocks,
                         const Tensor& measures) {
  job_.is_centred = centres;
  job_.is_mean = epsilon != nullptr;
  job_.epsilon = epsilon != nullptr ? *epsilon : 0;
  if (centres) {
    Fold(GPU_FOLD_DISTANCES, blocks);
    Measure(GPU_FOLD_DISTANCES, blocks, measures);
  }
  Fold(GPU_FOLD_SQUARES, blocks, centres ? measures : kAbsent);
  Measure(GPU_FOLD_SQUARES, blocks, measures);
  Fold(GPU_FOLD_SQUARES_AGAIN, blocks, measures);
}

void AddReduce(Plan& plan, const softhalf_reduce_args& args, const Tensor& x, const Tensor& y) {
  if (!y.is_used()) return;
  const softhalf_tensor kept = op::WithReducedAxes(args);
  Folder folder(plan, x, Axes(args.x, {&args.x, &kept}, ~args.axes).SortBy(0).Merge(),
                Axes(args.x, {&args.x}, args.axes));
  const softhalf_reducer reducer = args.reducer;
  const Tensor blocks = folder.NewBlocks();
  Tensor measures = kAbsent;
  if (reducer <= SOFTHALF_MEAN) {
    folder.Fold(GPU_FOLD_VALUES, blocks);
  } else if (reducer <= SOFTHALF_NORM) {
    measures = folder.NewMeasures();
    folder.FoldSquares(reducer == SOFTHALF_VARIANCE, nullptr, blocks, measures);
  } else if (reducer <= SOFTHALF_ARGMIN) {
    folder.FoldExtremes(reducer == SOFTHALF_MIN || reducer == SOFTHALF_ARGMIN,
                        reducer >= SOFTHALF_ARGMAX, blocks);
  } else {
    measures = folder.NewMeasures();
    folder.FoldExtremes(false, false, blocks);
    folder.Measure(GPU_FOLD_LARGEST, blocks, measures);
    folder.Fold(GPU_FOLD_EXPONENTIALS, blocks, measures);
  }
  const gpu_fold_shape& shape = folder.job().shape;
  plan.Add(Kernel::reduce, {blocks, measures, y.WithStep(1)},
           gpu_reduce_job{folder.job().lines, shape, Narrow(reducer), args.flags, args.correction},
           EachItem(shape.lines, kLightCost * shape.blocks + kHeavyCost));
}

}  // namespace softhalf::gpu

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

void PlanReduce(Plan& plan, const softhalf_reduce_args& args, const Tensors<op::Reduce>& t) {
  AddReduce(plan, args, t.x, t.y);
}

void PlanCumulativeSum(Plan& plan, const softhalf_axis_args& args,
                       const Tensors<op::CumulativeSum>& t) {
  if (!t.y.is_used()) return;
  Axes lines(args.x, {&args.x, &args.y}, ~(1U << args.axis));
  lines.SortBy(1).Merge();
  const size_t terms = args.x.sizes[args.axis];
  const gpu_cumulative_job job = {lines.As<gpu_pair_walk>(),
                                  Narrow(lines.count()),
                                  Narrow(terms),
                                  Narrow(DivideUp(terms, SPEC_CHAIN_RUN)),
                                  args.y.strides[args.axis] < lines.stride(1),
                                  args.flags};
  const Tensor x = t.x.WithStep(args.x.strides[args.axis]);
  const Work work = EachItem(uint64_t{job.line_count} * job.runs, SPEC_CHAIN_RUN * kLightCost);
  const Tensor runs = job.runs > 1 ? plan.Scratch(SOFTHALF_FP32, work.count) : kAbsent;
  if (runs.is_used()) {
    plan.Add(Kernel::cumulate_runs, {x, runs, kAbsent}, job, work);
    plan.Add(Kernel::scan_runs, {runs}, job, EachItem(job.line_count, job.runs * kLightCost));
  }
  plan.Add(Kernel::cumulate_runs, {x, runs, t.y.WithStep(args.y.strides[args.axis])}, job, work);
}

// The elements of x are sorted by where they go, so that each sum is gathered in order.
void PlanScatterAdd(Plan& plan, const softhalf_scatter_add_args& args,
                    const Tensors<op::ScatterAdd>& t) {
  const size_t count = CountOf(args.x), entries = args.y.sizes[args.axis];
  softhalf_tensor still = args.y;
  still.sizes[args.axis] = 1;
  const gpu_scatter_job job = {
      Axes(args.x, {&args.x, &still}).Merge().As<gpu_pair_walk>(),
      Axes(args.y, {nullptr, &args.y}).SortBy(1).Merge().As<gpu_pair_walk>(),
      Narrow(count),
      Narrow(CountOf(args.y)),
      Narrow(args.y.strides[args.axis]),
      args.flags};
  const Tensor targets = plan.Scratch(args.indices.dtype, count);
  AddCopy(plan, args.indices, t.indices,
          softhalf_dense(args.indices.dtype, args.x.rank, args.x.sizes), targets);
  AddIndexCheck(plan, IndicesBelow(entries), targets, job.x_count);
  plan.Add(Kernel::aim_scatter, {targets}, job, EachItem(count, kLightCost));
  const Tensor keys = AddSort(plan, IndicesBelow(0), targets, job.x_count);
  plan.Add(Kernel::scatter_add, {t.x.WithStep(1), keys, t.y.WithStep(1), plan.state()}, job,
           EachItem(job.y_count, kHeavyCost * (8 + count / std::max(job.y_count, 1U))));
}

}  // namespace

softhalf_status softhalf_gpu_reduce(softhalf_gpu* gpu, const softhalf_reduce_args* args,
                                    softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::Reduce>(gpu, args, {x, y}, PlanReduce);
}

softhalf_status softhalf_gpu_cumulative_sum(softhalf_gpu* gpu, const softhalf_axis_args* args,
                                            softhalf_gpu_buffer x, softhalf_gpu_buffer y) {
  return Run<op::CumulativeSum>(gpu, args, {x, y}, PlanCumulativeSum);
}

softhalf_status softhalf_gpu_scatter_add(softhalf_gpu* gpu, const softhalf_scatter_add_args* args,
                                         softhalf_gpu_buffer x, softhalf_gpu_buffer indices,
                                         softhalf_gpu_buffer y) {
  return Run<op::ScatterAdd>(gpu, args, {x, indices, y}, PlanScatterAdd);
}
