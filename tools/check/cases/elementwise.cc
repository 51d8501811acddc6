// Elementwise arithmetic, and sums of rows and columns. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

void Elementwise(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    const Tensor a = trial.Random(Rows(dtype)), b = trial.Random(Flat(dtype, kCols));
    const Tensor sum = trial.Zeros(Rows(result)), product = trial.Zeros(sum.layout),
                 scaled = trial.Zeros(sum.layout);
    softhalf_binary_args binary = softhalf_binary_defaults(a.layout, b.layout);
    softhalf_scale_args scale = softhalf_scale_defaults(a.layout, 0.3f);
    binary.y = scale.y = sum.layout;
    trial.Expect(trial.ops().add(trial.context(), &binary, a.data, b.data, sum.data));
    trial.Expect(trial.ops().multiply(trial.context(), &binary, a.data, b.data, product.data));
    trial.Expect(trial.ops().scale(trial.context(), &scale, a.data, scaled.data));

    const Tensor across = trial.Zeros(softhalf_matrix(result, kRows, 1)),
                 down = trial.Zeros(Flat(result, kCols));
    const softhalf_sums_args rows = softhalf_sums_defaults(a.layout, across.layout);
    const softhalf_sums_args columns = softhalf_sums_defaults(a.layout, down.layout);
    trial.Expect(trial.ops().row_sums(trial.context(), &rows, a.data, across.data));
    trial.Expect(trial.ops().column_sums(trial.context(), &columns, a.data, down.data));
    trial.AbsorbEach(sum, product, scaled, across, down);
  });
}

// Batches with gaps between their rows, which may be empty, added to what the sums held.
void BatchedSums(Trial& trial) {
  for (size_t i = 0; i < 12 && trial.Reserve(kSmallestMemory); ++i) {
    Tensor x = trial.Random(softhalf_matrices(kFloats[i % 3], 3, i < 11 ? kRows : 0, kCols));
    x.layout.cols = i < 10 ? kCols - i : 0;
    const Tensor across = trial.Random(softhalf_matrices(SOFTHALF_FP32, 3, x.layout.rows, 1));
    const Tensor down = trial.Random(softhalf_matrices(SOFTHALF_FP32, 3, 1, x.layout.cols));
    softhalf_sums_args rows = softhalf_sums_defaults(x.layout, across.layout);
    softhalf_sums_args columns = softhalf_sums_defaults(x.layout, down.layout);
    rows.flags = columns.flags = trial.AnyOf(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
    trial.Expect(trial.ops().row_sums(trial.context(), &rows, x.data, across.data));
    trial.Expect(trial.ops().column_sums(trial.context(), &columns, x.data, down.data));
    trial.AbsorbEach(across, down);
  }
}

}  // namespace

const Case kElementwiseCases[] = {
    {"elementwise", Elementwise},
    {"sums/batches", BatchedSums},
    {nullptr, nullptr},
};

}  // namespace check
