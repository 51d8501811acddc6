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
    trial.Expect(OPERATION(add)(trial.context(), &binary, a.data, b.data, sum.data));
    trial.Expect(OPERATION(multiply)(trial.context(), &binary, a.data, b.data, product.data));
    trial.Expect(OPERATION(scale)(trial.context(), &scale, a.data, scaled.data));

    const Tensor across = trial.Zeros(softhalf_matrix(result, kRows, 1)),
                 down = trial.Zeros(Flat(result, kCols));
    const softhalf_sums_args rows = softhalf_sums_defaults(a.layout, across.layout);
    const softhalf_sums_args columns = softhalf_sums_defaults(a.layout, down.layout);
    trial.Expect(OPERATION(row_sums)(trial.context(), &rows, a.data, across.data));
    trial.Expect(OPERATION(column_sums)(trial.context(), &columns, a.data, down.data));
    trial.AbsorbEach(sum, product, scaled, across, down);
  });
}

// A dense batch, which is taken as one row, with another of its shape and with one value.
void DenseBatches(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    const Tensor a = trial.Random(softhalf_matrices(dtype, 2, 3, kCols));
    const Tensor y = trial.Zeros(softhalf_matrices(result, 2, 3, kCols));
    for (const Tensor& b : {trial.Random(a.layout), trial.Random(Flat(dtype, 1))}) {
      softhalf_binary_args args = softhalf_binary_defaults(a.layout, b.layout);
      args.y = y.layout;
      trial.Expect(OPERATION(multiply)(trial.context(), &args, a.data, b.data, y.data));
      trial.Absorb(y);
    }
  });
}

// A bias for many short rows.
void ShortBias(Trial& trial) {
  for (const softhalf_dtype dtype : kFloats) {
    if (!trial.Reserve(40000)) return;
    const Tensor a = trial.Random(softhalf_matrix(dtype, 700, 7)), b = trial.Random(Flat(dtype, 7));
    const softhalf_binary_args args = softhalf_binary_defaults(a.layout, b.layout);
    trial.Expect(OPERATION(add)(trial.context(), &args, a.data, b.data, a.data));
    trial.Absorb(a);
  }
}

}  // namespace

const Case elementwise_cases[] = {
    {"elementwise", Elementwise},
    {"elementwise/dense", DenseBatches},
    {"elementwise/short-bias", ShortBias},
    {nullptr, nullptr},
};

}  // namespace check
