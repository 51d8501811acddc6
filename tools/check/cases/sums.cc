// Sums of rows and columns. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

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
    trial.Expect(OPERATION(row_sums)(trial.context(), &rows, x.data, across.data));
    trial.Expect(OPERATION(column_sums)(trial.context(), &columns, x.data, down.data));
    trial.AbsorbEach(across, down);
  }
}

// Many narrow rows, and a few wide ones.
void ShapesOfSums(Trial& trial) {
  for (size_t i = 0; i < 9; ++i) {
    const size_t rows = i < 6 ? 70 : 3, cols = i < 6 ? 1 + 2 * i : 300 + i;
    if (!trial.Reserve(4 * (rows + 1) * (cols + 1) + 64)) return;
    const Tensor x = trial.Random(softhalf_matrix(kFloats[i % 3], rows, cols));
    const Tensor across = trial.Zeros(softhalf_matrix(SOFTHALF_FP32, rows, 1)),
                 down = trial.Zeros(Flat(SOFTHALF_FP32, cols));
    const softhalf_sums_args of_rows = softhalf_sums_defaults(x.layout, across.layout);
    const softhalf_sums_args of_columns = softhalf_sums_defaults(x.layout, down.layout);
    trial.Expect(OPERATION(row_sums)(trial.context(), &of_rows, x.data, across.data));
    trial.Expect(OPERATION(column_sums)(trial.context(), &of_columns, x.data, down.data));
    trial.AbsorbEach(across, down);
  }
}

}  // namespace

const Case sums_cases[] = {
    {"sums/batches", BatchedSums},
    {"sums/shapes", ShapesOfSums},
    {nullptr, nullptr},
};

}  // namespace check
