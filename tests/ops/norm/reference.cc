#include "ops/norm/reference.h"

#include "ops/elementwise/reference.h"
#include "ops/sums/reference.h"
#include "reference/elements.h"
#include "spec/norm.h"

namespace reference {
namespace {

template <class Term>
float FoldedSum(size_t count, const Term& term) {
  constexpr size_t kFold = SPEC_NORM_FOLD;
  const size_t blocks = (count + 4 * kFold - 1) / (4 * kFold);
  return RowSum(blocks * kFold, [&](size_t folded) {
    const auto quarter = [&](size_t k) {
      const size_t i = (folded / kFold * 4 + k) * kFold + folded % kFold;
      return i < count ? term(i) : 0;
    };
    return (quarter(0) + quarter(1)) + (quarter(2) + quarter(3));
  });
}

spec_norm Measure(const Rows& x, size_t row, bool is_layer, float epsilon) {
  const size_t cols = x.layout.cols;
  const auto count = static_cast<float>(cols);
  const float first = is_layer ? x(row, 0) : 0;
  spec_norm norm = {};
  const auto variance_at = [&](float scale) {
    norm = {scale, 0, 0, 0};
    const auto distance = [&](size_t j) { return x(row, j) * scale - first * scale; };
    if (is_layer) norm = spec_norm_centre(scale, first * scale, FoldedSum(cols, distance), count);
    const auto square = [&](size_t j) {
      const float deviation = spec_norm_deviation(norm, x(row, j));
      return deviation * deviation;
    };
    return spec_norm_variance_plus_epsilon(scale, FoldedSum(cols, square), count, epsilon);
  };
  float variance = variance_at(1);
  if (!spec_norm_in_range(variance)) {
    spec_u32 max_deviation = 0;
    for (size_t j = 0; j < cols; ++j) {
      const spec_u32 magnitude = spec_bits(x(row, j) - first) & SPEC_MAGNITUDE;
      if (magnitude > max_deviation) max_deviation = magnitude;
    }
    variance = variance_at(spec_norm_rescale(max_deviation, epsilon));
  }
  norm.inverse = spec_norm_inverse(variance);
  return norm;
}

}  // namespace

void Norm(const softhalf_norm_args& args, bool is_layer, const void* x, const void* residual,
          const void* weight, const void* bias, void* sum, void* y, float* statistics) {
  const bool fused = args.sum.dtype != SOFTHALF_NONE;
  if (fused) Binary({0, args.flags, args.x, args.sum, args.residual}, false, x, residual, sum);
  const Rows input = fused ? Rows{args.sum, sum} : Rows{args.x, x};
  const Rows weights = {args.weight, weight}, biases = {args.bias, bias};
  for (size_t row = 0; row < input.count() && args.x.cols > 0; ++row) {
    const spec_norm norm = Measure(input, row, is_layer, args.epsilon);
    if (statistics != nullptr)
      memcpy(statistics + row * SOFTHALF_NORM_STATISTICS, &norm, sizeof norm);
    for (size_t j = 0; j < args.x.cols; ++j) {
      float result = spec_norm_deviation(norm, input(row, j)) * norm.inverse;
      if (weights.present()) result *= weights(0, j);
      if (biases.present()) result += biases(0, j);
      Write(args.y, y, args.flags, row, j, result);
    }
  }
}

void NormBackward(const softhalf_norm_backward_args& args, bool is_layer, const void* x,
                  const float* statistics, const void* weight, const void* dy, const void* dsum,
                  void* dx, void* dweight, void* dbias) {
  const Rows input = {args.x, x}, weights = {args.weight, weight};
  const Rows arriving = {args.dy, dy}, bypassing = {args.dsum, dsum};
  const auto norm_of = [&](size_t row) {
    spec_norm norm;
    memcpy(&norm, statistics + row * SOFTHALF_NORM_STATISTICS, sizeof norm);
    return norm;
  };
  const auto n = [&](size_t row, size_t j) {
    return spec_norm_deviation(norm_of(row), input(row, j)) * norm_of(row).inverse;
  };
  const size_t cols = args.x.cols;
  for (size_t j = 0; dweight != nullptr && j < cols; ++j) {
    const auto term = [&](size_t row) { return arriving(row, j) * n(row, j); };
    WriteSum(args.dweight, dweight, args.flags, 0, j, ColumnSum(input.count(), term));
  }
  if (dbias != nullptr) column_sums({0, args.flags, args.dy, args.dbias}, dy, dbias);
  for (size_t row = 0; row < input.count(); ++row) {
    const auto g = [&](size_t j) {
      return arriving(row, j) * (weights.present() ? weights(0, j) : 1);
    };
    const auto gn = [&](size_t j) { return g(j) * n(row, j); };
    const float mean_g = is_layer ? FoldedSum(cols, g) / static_cast<float>(cols) : 0;
    const float mean_gn = FoldedSum(cols, gn) / static_cast<float>(cols);
    for (size_t j = 0; j < cols; ++j) {
      const float own = spec_norm_gradient(norm_of(row), g(j), n(row, j), mean_g, mean_gn);
      Write(args.dx, dx, args.flags, row, j, bypassing.present() ? own + bypassing(row, j) : own);
    }
  }
}

}  // namespace reference
