#include "ops/reduction/reference.h"

#include "reference/tensors.h"
#include "spec/functions.h"

namespace reference {
namespace {

using Line = std::vector<float>;

// Of the first NaN, or else of the first extreme. `sign` is 1 for the largest.
size_t IndexOfExtreme(const Line& x, float sign) {
  size_t best = 0;
  for (size_t i = 1; i < x.size() && !isnan(x[best]); ++i) {
    if (isnan(x[i]) || sign * x[i] > sign * x[best]) best = i;
  }
  return best;
}

float Extreme(const Line& x, float sign) {
  float best = x.empty() ? -INFINITY : x[IndexOfExtreme(x, sign)];
  for (const float value : x) {
    if (best == 0 && value == 0 && !signbit(sign * value)) best = value;
  }
  return best;
}

// The sum of the squared distances from `centre`, times the square of the `scale` that it sets.
float Squares(const Line& x, float centre, float& scale) {
  const auto square = [&](size_t i) {
    return ((x[i] - centre) * scale) * ((x[i] - centre) * scale);
  };
  scale = 1;
  scale = spec_squares_rescale(ReducedSum(x.size(), square));
  return ReducedSum(x.size(), square);
}

float Reduced(const softhalf_reduce_args& args, const Line& x) {
  const auto count = static_cast<float>(x.size());
  float scale = 1;
  if (args.reducer == SOFTHALF_MAX) return Extreme(x, 1);
  if (args.reducer == SOFTHALF_MIN) return Extreme(x, -1);
  if (args.reducer == SOFTHALF_NORM) {
    const float squares = Squares(x, 0, scale);
    return sqrtf(squares) / scale;
  }
  if (args.reducer == SOFTHALF_VARIANCE) {
    if (count <= args.correction) return NAN;
    const float squares = Squares(
        x, x[0] + ReducedSum(x.size(), [&](size_t i) { return x[i] - x[0]; }) / count, scale);
    return squares / (count - args.correction) / scale / scale;
  }
  if (args.reducer == SOFTHALF_LOGSUMEXP) {
    const float top = Extreme(x, 1);
    if (!isfinite(top)) return top;
    return top +
           spec_log1p(ReducedSum(x.size(), [&](size_t i) { return spec_exp(x[i] - top, 0); }) - 1);
  }
  const float sum = ReducedSum(x.size(), [&](size_t i) { return x[i]; });
  return args.reducer == SOFTHALF_MEAN ? sum / count : sum;
}

}  // namespace

void reduce(const softhalf_reduce_args& args, const void* x, void* y) {
  std::vector<Indices> places;
  ForEachIndex(args.y, [&](const Indices& at, size_t) { places.push_back(at); });
  ForEachIndex(Only(args.x, ~args.axes), [&](const Indices& start, size_t flat) {
    const Line line = Values(args.x, x, args.axes, start);
    if (args.reducer != SOFTHALF_ARGMAX && args.reducer != SOFTHALF_ARGMIN)
      return Write(args.y, y, args.flags, places[flat], Reduced(args, line));
    WriteIndex(
        args.y.dtype, y, OffsetOf(args.y, places[flat], args.y.rank),
        static_cast<int64_t>(IndexOfExtreme(line, args.reducer == SOFTHALF_ARGMAX ? 1 : -1)));
  });
}

void cumulative_sum(const softhalf_axis_args& args, const void* x, void* y) {
  ForEachIndex(Only(args.x, ~(1U << args.axis)), [&](const Indices& start, size_t) {
    Line line = Values(args.x, x, 1U << args.axis, start);
    spec_sum earlier = {};
    float run = 0;
    for (size_t i = 0; i < line.size(); ++i) {
      run += line[i];
      line[i] = spec_sum_result(earlier) + run;
      if ((i + 1) % SPEC_CHAIN_RUN != 0) continue;
      earlier = spec_sum_add(earlier, run);
      run = 0;
    }
    WriteValues(args.y, y, args.flags, line, 1U << args.axis, start);
  });
}

void scatter_add(const softhalf_scatter_add_args& args, const void* x, const void* indices,
                 void* y) {
  const softhalf_tensor dense = softhalf_dense(0, args.y.rank, args.y.sizes);
  std::vector<spec_sum> sums(CountOf(dense));
  ForEachIndex(args.x, [&](const Indices& at, size_t) {
    Indices to = at;
    to[args.axis] = static_cast<size_t>(
        GetIndex(args.indices.dtype, indices, OffsetOf(args.indices, at, args.x.rank)));
    spec_sum& sum = sums[OffsetOf(dense, to, dense.rank)];
    sum = spec_sum_add(sum, Get(args.x, x, at));
  });
  ForEachIndex(args.y, [&](const Indices& at, size_t flat) {
    Write(args.y, y, args.flags, at, spec_sum_result(sums[flat]));
  });
}

}  // namespace reference
