// Each pass of a convolution is a product of patches, which one of four paths computes.
#ifndef SOFTHALF_OPS_CONVOLUTION_PRODUCT_H_
#define SOFTHALF_OPS_CONVOLUTION_PRODUCT_H_

#include "ops/convolution/epilogue.h"
#include "ops/convolution/registers.h"
#include "ops/convolution/weights.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

// For each group, either patches times weights, with a row for each pixel; or for the gradient of
// the weights, transposed patches times `gradients`, with a row for each tap and channel.
struct Product {
  bool SumsPixels() const { return weights == nullptr; }
  size_t Rows() const { return SumsPixels() ? patches.Columns() : patches.Pixels(); }
  size_t Depth() const { return SumsPixels() ? patches.Pixels() : patches.Columns(); }
  Terms Kind() const { return {patches.dtype, SumsPixels() ? gradients.dtype : weights->dtype}; }

  Patches patches;  // of the first group
  size_t groups, cols;
  const Weights* weights;
  Sheet<const void> gradients;
  Epilogue epilogue;
};

// One task's part of a call.
struct Share {
  size_t tasks, task;
  Scratch scratch;
};

// Any product: BLIS's loops, with patches staged run by run in place of panels of A.
void MultiplyDense(const Product& product, const Share& share);
size_t DenseFloats(const Product& product);

// A group has one input channel, and each lane is a group. Returns false, with nothing done, if the
// product is not of that kind, or the scratch too small.
bool MultiplyDepthwise(const Product& product, const Share& share);
size_t DepthwiseFloats(const Product& product);

// The same for the most common of those with their channels last, on levels that have no slow path.
bool MultiplySliding(const Product& product, const Share& share);
size_t SlidingFloats(const Product& product);

// The same for those with their channels first, at stride 1, where the lanes run along a row.
bool MultiplyPlanar(const Product& product, const Share& share);
size_t PlanarFloats(const Product& product);

inline void Multiply(const Product& product, const Share& share) {
  if constexpr (!SOFTHALF_COMPACT) {
    if (MultiplySliding(product, share) || MultiplyPlanar(product, share)) return;
  }
  if (!MultiplyDepthwise(product, share)) MultiplyDense(product, share);
}

inline size_t ScratchFloats(const Product& product) {
  const size_t floats = Max(DepthwiseFloats(product), DenseFloats(product));
  if constexpr (!SOFTHALF_COMPACT)
    return Max(floats, Max(SlidingFloats(product), PlanarFloats(product)));
  return floats;
}

// The dense path needs one row and one vector of columns, for a whole run.
constexpr size_t kLeastFloats =
    RoundUp((kRun + 3) * kVectorFloats + kRun * StagedPitch(1) + kLanes, kLineFloats);
// The frames around a kernel are deep, so it takes less of the stack than other families do.
using Memory =
    TaskMemoryOf<Max(RoundDown(port::kTuning.stack_floats * 5 / 8, kLineFloats), kLeastFloats)>;

// How many tasks so many sums deserve.
inline size_t TasksFor(size_t sums, size_t depth, size_t threads) {
  constexpr size_t kProductsPerTask = size_t{1} << 18;
  return TaskCount(threads, sums, DivideUp(kProductsPerTask, Min(depth, kProductsPerTask) + 8));
}

// y = the convolution of x, in either direction. The tensors are checked.
struct Pass {
  void Run(const softhalf_context& context) const;
  size_t WorkspaceFor(size_t threads) const;

  const softhalf_convolution_args& args;
  const void *x, *weights, *bias, *residual;
  void* y;
};

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_PRODUCT_H_
