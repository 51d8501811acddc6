#include "ops/channel_norm/reference.h"

#include "reference/tensors.h"
#include "spec/norm.h"

namespace reference {
namespace {

using Line = std::vector<float>;

struct Set {
  // Of each of its channels.
  std::vector<Line> Read(const softhalf_tensor& tensor, const void* data) const {
    std::vector<Line> lines;
    for (size_t c = first; c < first + size; ++c)
      lines.push_back(Values(tensor, data, axes, {sample, c}));
    return lines;
  }

  size_t number, sample, first, size;
  uint32_t axes;
};

template <class Args, class Body>
void ForEachSet(const Args& args, bool is_batch, const Body& body) {
  const size_t channels = args.x.sizes[1], size = args.groups == 0 ? 1 : channels / args.groups;
  for (size_t i = 0; i < (is_batch ? 1 : args.x.sizes[0]) * channels; i += size)
    body(Set{i / size, i / channels, i % channels, size, is_batch ? ~2U : ~3U});
}

template <class Term>
float SumOfSet(const std::vector<Line>& lines, const Term& term) {
  return ColumnSum(lines.size(), [&](size_t c) {
    return ReducedSum(lines[c].size(), [&](size_t i) { return term(lines[c][i]); });
  });
}

void WriteNormalised(const softhalf_channel_norm_args& args, const Set& set,
                     std::vector<Line> lines, float mean, float inverse, const void* weight,
                     const void* bias, void* y) {
  for (size_t c = set.first; c < set.first + set.size; ++c) {
    for (float& x : lines[c - set.first]) {
      x = (x - mean) * (inverse * GetOr(args.weight, weight, {c}, 1));
      if (Has(args.bias)) x += Get(args.bias, bias, {c});
    }
    WriteValues(args.y, y, args.flags, lines[c - set.first], set.axes, {set.sample, c});
  }
}

void Normalise(const softhalf_channel_norm_args& args, bool is_batch, const void* x,
               const void* weight, const void* bias, void* running_mean, void* running_variance,
               void* y, float* statistics) {
  ForEachSet(args, is_batch, [&](const Set& set) {
    const std::vector<Line> lines = set.Read(args.x, x);
    const auto count = static_cast<float>(set.size * lines[0].size());
    const float mean =
        lines[0][0] + SumOfSet(lines, [&](float value) { return value - lines[0][0]; }) / count;
    float scale = 1;
    const auto square = [&](float value) {
      return ((value - mean) * scale) * ((value - mean) * scale);
    };
    scale = spec_squares_rescale(SumOfSet(lines, square) / count + args.epsilon);
    const float squares = SumOfSet(lines, square);
    const float inverse =
        spec_norm_inverse(spec_norm_variance_plus_epsilon(scale, squares, count, args.epsilon)) *
        scale;
    WriteNormalised(args, set, lines, mean, inverse, weight, bias, y);
    const auto update = [&](const softhalf_tensor& tensor, void* data, float measured) {
      if (!Has(tensor)) return;
      Write(tensor, data, 0, {set.first},
            (1 - args.momentum) * Get(tensor, data, {set.first}) + args.momentum * measured);
    };
    update(args.mean, running_mean, mean);
    update(args.variance, running_variance, squares / (count - 1) / scale / scale);
    if (statistics == nullptr) return;
    statistics[2 * set.number] = mean;
    statistics[2 * set.number + 1] = inverse;
  });
}

void Differentiate(const softhalf_channel_norm_backward_args& args, bool is_batch, const void* x,
                   const void* weight, const void* running_mean, const void* running_variance,
                   const float* statistics, const void* dy, void* dx, void* dweight, void* dbias) {
  std::vector<spec_sum> weight_totals(args.x.sizes[1]), bias_totals(args.x.sizes[1]);
  const bool is_frozen = Has(args.mean);
  ForEachSet(args, is_batch, [&](const Set& set) {
    const float mean =
        is_frozen ? Get(args.mean, running_mean, {set.first}) : statistics[2 * set.number];
    const float inverse =
        is_frozen
            ? spec_running_inverse(Get(args.variance, running_variance, {set.first}), args.epsilon)
            : statistics[2 * set.number + 1];
    const std::vector<Line> inputs = set.Read(args.x, x);
    std::vector<Line> gradients = set.Read(args.dy, dy);
    const size_t length = inputs[0].size();
    const auto n = [&](size_t c, size_t i) { return (inputs[c][i] - mean) * inverse; };
    const auto gain = [&](size_t c) { return GetOr(args.weight, weight, {set.first + c}, 1); };
    Line sums, products;
    for (size_t c = 0; c < set.size; ++c) {
      sums.push_back(ReducedSum(length, [&](size_t i) { return gradients[c][i]; }));
      products.push_back(ReducedSum(length, [&](size_t i) { return gradients[c][i] * n(c, i); }));
      bias_totals[set.first + c] = spec_sum_add(bias_totals[set.first + c], sums[c]);
      weight_totals[set.first + c] = spec_sum_add(weight_totals[set.first + c], products[c]);
    }
    const auto count = static_cast<float>(set.size * length);
    const float mean_g = ColumnSum(set.size, [&](size_t c) { return gain(c) * sums[c]; }) / count;
    const float mean_gn =
        ColumnSum(set.size, [&](size_t c) { return gain(c) * products[c]; }) / count;
    for (size_t c = 0; Has(args.dx) && c < set.size; ++c) {
      for (size_t i = 0; i < length; ++i) {
        const float g = gradients[c][i] * (gain(c) * inverse);
        gradients[c][i] = is_frozen ? g : (g - inverse * mean_g) - n(c, i) * (inverse * mean_gn);
      }
      WriteValues(args.dx, dx, args.flags & SOFTHALF_FLUSH_TINY, gradients[c], set.axes,
                  {set.sample, set.first + c});
    }
  });
  for (size_t c = 0; c < args.x.sizes[1]; ++c) {
    if (Has(args.dweight))
      Write(args.dweight, dweight, args.flags, {c}, spec_sum_result(weight_totals[c]));
    if (Has(args.dbias)) Write(args.dbias, dbias, args.flags, {c}, spec_sum_result(bias_totals[c]));
  }
}

}  // namespace

void batch_norm(const softhalf_channel_norm_args& args, const void* x, const void* weight,
                const void* bias, const void* mean, const void* variance, void* y) {
  ForEachSet(args, true, [&](const Set& set) {
    WriteNormalised(args, set, set.Read(args.x, x), Get(args.mean, mean, {set.first}),
                    spec_running_inverse(Get(args.variance, variance, {set.first}), args.epsilon),
                    weight, bias, y);
  });
}

void batch_norm_training(const softhalf_channel_norm_args& args, const void* x, const void* weight,
                         const void* bias, void* mean, void* variance, void* y, float* statistics) {
  Normalise(args, true, x, weight, bias, mean, variance, y, statistics);
}

void group_norm(const softhalf_channel_norm_args& args, const void* x, const void* weight,
                const void* bias, void* y, float* statistics) {
  Normalise(args, false, x, weight, bias, nullptr, nullptr, y, statistics);
}

void batch_norm_backward(const softhalf_channel_norm_backward_args& args, const void* x,
                         const void* weight, const void* mean, const void* variance,
                         const float* statistics, const void* dy, void* dx, void* dweight,
                         void* dbias) {
  Differentiate(args, true, x, weight, mean, variance, statistics, dy, dx, dweight, dbias);
}

void group_norm_backward(const softhalf_channel_norm_backward_args& args, const void* x,
                         const void* weight, const float* statistics, const void* dy, void* dx,
                         void* dweight, void* dbias) {
  Differentiate(args, false, x, weight, nullptr, nullptr, statistics, dy, dx, dweight, dbias);
}

void fold_batch_norm(const softhalf_fold_batch_norm_args& args, const void* weights,
                     const void* bias, const void* norm_weight, const void* norm_bias,
                     const void* mean, const void* variance, void* folded_weights,
                     void* folded_bias) {
  const auto factor = [&](size_t c) {
    return spec_running_inverse(Get(args.variance, variance, {c}), args.epsilon) *
           GetOr(args.norm_weight, norm_weight, {c}, 1);
  };
  const size_t* sizes = args.weights.sizes;
  ForEachIndex(args.weights, [&](const Indices& at, size_t) {
    const size_t c = args.flags == 0 ? at[0] : at[0] / (sizes[0] / args.groups) * sizes[1] + at[1];
    Write(args.folded_weights, folded_weights, 0, at, Get(args.weights, weights, at) * factor(c));
  });
  for (size_t c = 0; c < args.mean.sizes[0]; ++c) {
    const float scaled = (GetOr(args.bias, bias, {c}, 0) - Get(args.mean, mean, {c})) * factor(c);
    Write(args.folded_bias, folded_bias, 0, {c},
          scaled + GetOr(args.norm_bias, norm_bias, {c}, -0.0f));
  }
}

}  // namespace reference
