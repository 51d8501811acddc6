// The steps that other families' plans share with this one's.
#ifndef SOFTHALF_OPS_REDUCTION_GPU_H_
#define SOFTHALF_OPS_REDUCTION_GPU_H_

#include "gpu/axes.h"
#include "ops/reduction/device_fold.h"

namespace softhalf::gpu {

// Passes over the lines of x. Both sets of axes have the strides of x, and then those of dy or y.
class Folder {
 public:
  Folder(Plan& plan, const Tensor& x, const Axes& lines, Axes terms, size_t set_size = 1);

  const gpu_fold_job& job() const { return job_; }
  size_t sets() const { return job_.shape.lines / job_.shape.set_size; }

  Tensor NewBlocks() const;
  Tensor NewMeasures() const;

  void Fold(uint32_t pass, const Tensor& blocks, const Tensor& measures = kAbsent,
            const Tensor& dy = kAbsent);
  void FoldExtremes(bool is_least, bool zeros_are_equal, const Tensor& blocks);
  // After that pass.
  void Measure(uint32_t pass, const Tensor& blocks, const Tensor& measures);

  // Leaves the squares of the distances from each set's mean, or unless it `centres` from 0, at a
  // scale that keeps them in range. With an epsilon, it is their mean plus that which must be.
  void FoldSquares(bool centres, const float* epsilon, const Tensor& blocks,
                   const Tensor& measures);

 private:
  Plan& plan_;
  Tensor x_;
  gpu_fold_job job_;
  bool takes_turns_;
};

void AddReduce(Plan& plan, const softhalf_reduce_args& args, const Tensor& x, const Tensor& y);

}  // namespace softhalf::gpu

#endif  // SOFTHALF_OPS_REDUCTION_GPU_H_
