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

}  // namespace

const Case sums_cases[] = {
    {"sums/batches", BatchedSums},
    {nullptr, nullptr},
};

}  // namespace check
