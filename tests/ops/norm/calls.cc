// Describes the calls of this family: see harness/describe.h.
#include <cmath>
#include <vector>

#include "harness/describe.h"
#include "ops/norm/reference.h"

namespace calls {
namespace {

Elements NormStatistics(const softhalf_layout& x) {
  return Array(SOFTHALF_FP32, x.batch, x.rows, x.cols == 0 ? 0 : SOFTHALF_NORM_STATISTICS);
}

template <class Op>
void Norm(Trial& t, Op op) {
  auto args = Blank<softhalf_norm_args>();
  args.epsilon = std::fabs(t.Factor(1e-5f));
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, AnyRows(t));
  t.Like(args.y, args.x);
  for (softhalf_layout* row : {&args.weight, &args.bias}) {
    if (t.OneIn(2)) t.RowMajor(*row, {1, 1, args.x.cols});
  }
  if (t.OneIn(2)) {
    t.Like(args.residual, args.x);
    t.Like(args.sum, args.x);
  }
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& residual = t.Input("residual", Of(args.residual));
  Operand& weight = t.Input("weight", Of(args.weight));
  Operand& bias = t.Input("bias", Of(args.bias));
  Operand& sum = t.OutputOver("sum", Of(args.sum), {&x, &residual});
  Operand& y = t.OutputOver("y", Of(args.y), {&x, &residual});
  t.Check(op, args, x, residual, weight, bias, sum, y,
          t.OrNull(t.Output("statistics", NormStatistics(args.x))));
}

template <class Op>
void NormBackward(Trial& t, Op op, decltype(&softhalf_rms_norm) forward_pass) {
  auto args = Blank<softhalf_norm_backward_args>();
  args.flags = t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  t.RowMajor(args.x, AnyRows(t));
  t.Like(args.dy, args.x);
  t.Like(args.dx, args.x);
  if (t.OneIn(2)) t.Like(args.dsum, args.x);
  for (softhalf_layout* row : {&args.weight, &args.dweight, &args.dbias}) {
    if (t.OneIn(2)) t.RowMajor(*row, {1, 1, args.x.cols});
  }
  t.Settle(args);
  Operand& x = t.Input("x", Of(args.x));
  Operand& statistics = t.Input("statistics", NormStatistics(args.x));
  Operand& weight = t.Input("weight", Of(args.weight));
  Operand& dy = t.Input("dy", Of(args.dy));
  Operand& dsum = t.Input("dsum", Of(args.dsum));
  Operand& dx = t.OutputOver("dx", Of(args.dx), {&x, &dy, &dsum});
  Operand& dweight = t.Output("dweight", Of(args.dweight));
  t.prepare = [&] {
    if (!x.IsAffordable() || x.elements.ElementBytes() == 0) return false;
    softhalf_norm_args norm = softhalf_norm_defaults(args.x);
    norm.y = softhalf_matrices(SOFTHALF_FP32, args.x.batch, args.x.rows, args.x.cols);
    std::vector<float> y(x.elements.Count());
    return forward_pass(nullptr, &norm, x.actual, nullptr, nullptr, nullptr, nullptr, y.data(),
                        statistics.actual)
               .code == SOFTHALF_OK;
  };
  t.Check(op, args, x, statistics, weight, dy, dsum, dx, dweight,
          t.Output("dbias", Of(args.dbias)));
}

SOFTHALF_DESCRIBE(rms_norm, Norm, 200);
SOFTHALF_DESCRIBE(layer_norm, Norm, 200);
SOFTHALF_DESCRIBE(rms_norm_backward, NormBackward, 150, softhalf_rms_norm);
SOFTHALF_DESCRIBE(layer_norm_backward, NormBackward, 150, softhalf_layer_norm);

}  // namespace
}  // namespace calls
