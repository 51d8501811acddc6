// Attention's products for any input, and the choice between those and the fast kernels.
#ifndef SOFTHALF_OPS_ATTENTION_SLOW_PATH_H_
#define SOFTHALF_OPS_ATTENTION_SLOW_PATH_H_

#include "loops/slow_path.h"
#include "ops/attention/kernels.h"
#include "ops/attention/problem.h"
#include "simd/exponents.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

// Which factor of a product holds weights, whose zeros leave their terms out.
enum class Weights { kNeither, kA, kB };

// Unlike the fast kernels, these fuse on every level, and do leave those terms out.
void MatmulSlowly(const SequentialMatmul& matmul, Weights weights);
void DotKeysSlowly(softhalf_dtype dtype, bool exact, const CacheRows& keys, const float* q,
                   float* dots);
void AddWeightedRowsSlowly(softhalf_dtype dtype, const CacheRows& values, const float* weights,
                           float* totals);

// For a level without sticky flags: whether the fast kernel is sure to be right.
bool IsInRange(const SequentialMatmul& matmul);
bool AreInRange(softhalf_dtype dtype, const CacheRows& rows, const float* factors, size_t count);

// The same for both products of the forward pass, which spares a look at each of their tiles.
bool IsInRange(const Head& head, Range queries, Range keys);

// `slow` is needed if a weight of 0 may meet Inf or NaN. With `in_range`, the caller has looked.
SOFTHALF_INLINE void Matmul(const SequentialMatmul& matmul, Weights weights, bool slow,
                            bool in_range = false) {
  if (slow || (kCheck == ProductCheck::kExponents && !in_range && !IsInRange(matmul)))
    return MatmulSlowly(matmul, weights);
  Kernels::Matmul(matmul);
}

// Whether a weighted sum of these rows of V can underflow to -0. The fast kernels would then lose
// its sign, by adding the terms whose weight is 0.
bool MayUnderflow(const InputRows& v, Range keys);

// Runs part(task, args...), which returns false if its results may be wrong, and which overwrites
// no input. Then, or if it left the range, it runs again on the slow path.
template <auto kPart, class Task, class... Args>
SOFTHALF_INLINE void RunExactly(const Task& task, const Args&... args) {
  const Watch watch(kIsWatched);
  const bool is_sure = kIsWatched ? Opaque<kPart>()(task, args...) : kPart(task, args...);
  if (HWY_LIKELY(!watch.Tripped() && is_sure)) return;
  Task again = task;
  again.slow = true;
  Twin<kPart>::Get()(again, args...);
  static_cast<void>(watch.Tripped());
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_SLOW_PATH_H_
