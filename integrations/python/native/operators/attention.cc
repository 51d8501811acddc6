// Attention. Where PyTorch would call its fused operator, that one is replaced. It keeps to what
// PyTorch saves between the passes, so either may be paired with PyTorch's other half. All other
// calls are replaced above autograd, and have the same bits.
#include <cmath>

#include "operators/kernel.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// [sequences, heads, tokens, ...], with the heads of a token side by side.
constexpr Order kByToken = {0, 2, 1, 3};

// For an x of at least 1. libm's logarithm would make gradients depend on the machine.
double Log(double x) {
  int exponent = 0;
  const double fraction = 2 * std::frexp(x, &exponent);
  const double t = (fraction - 1) / (fraction + 1);
  double series = 0;  // of atanh(t) / t, where t < 1/3
  for (int odd = 17; odd > 0; odd -= 2) series = series * (t * t) + 1.0 / odd;
  return (exponent - 1) * 0.6931471805599453 + 2 * t * series;
}

// Calls visit(the query's pair of statistics, its element of `log_sum_exp`).
template <class Visit>
void ForEachQuery(float* pair, const Tensor& log_sum_exp, const Visit& visit) {
  const size_t *sizes = log_sum_exp.sizes, *strides = log_sum_exp.strides;
  for (size_t sequence = 0; sequence < sizes[0]; ++sequence) {
    for (size_t head = 0; head < sizes[1]; ++head) {
      float* const first = log_sum_exp.As<float>() + sequence * strides[0] + head * strides[1];
      for (size_t row = 0; row < sizes[2]; ++row, pair += 2) visit(pair, first[row * strides[2]]);
    }
  }
}

// Of tensors with four axes.
class Attention {
 public:
  Attention(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
            bool is_causal, std::optional<double> scale)
      : call_(call), q_(q), k_(k), v_(v) {
    RequireOneDtype(q, k, v);
    args_ = softhalf_attention_defaults(AsHeads(q_), AsHeads(k_), AsHeads(v_), {});
    args_.scale = ToFloat(scale.value_or(0));
    Require(!scale || args_.scale != 0, "scale", "is 0");
    args_.flags = is_causal ? SOFTHALF_CAUSAL_TOP_LEFT : 0;
    if (mask.dtype == SOFTHALF_BOOL) {
      args_.mask = AsHeads(mask_ = mask);
    } else if (mask) {
      Require(mask.dtype == q.dtype || mask.dtype == SOFTHALF_FP32, "attn_mask",
              "has another type");
      args_.bias = AsHeads(bias_ = mask);
    }
  }

  void SetDropout(double probability, uint64_t seed) {
    args_.dropout = ToFloat(probability);
    args_.counter.seed = seed;
  }

  Sizes Queries() const { return {q_.sizes, 3}; }

  // `log_sum_exp` may be absent.
  void Forward(Tensor y, const Tensor& log_sum_exp) {
    if (!HasRows(y)) y = call_.Staged(y);
    args_.y = AsHeads(y);
    float* const statistics = log_sum_exp ? NewStatistics() : nullptr;
    call_.Run(softhalf_attention, args_, q_.data, k_.data, v_.data, bias_.data, mask_.data, y.data,
              statistics);
    if (!log_sum_exp) return;
    ForEachQuery(statistics, log_sum_exp, [](const float* pair, float& value) {
      const float peak = pair[0], sum = pair[1];  // the sum is otherwise NaN, or 0 without keys
      value = sum >= 1 ? static_cast<float>(peak + Log(sum)) : sum;
    });
  }

  // `dbias` may be absent.
  void Backward(Tensor dy, Tensor y, const Tensor& log_sum_exp, Tensor dq, Tensor dk, Tensor dv,
                Tensor dbias) {
    RequireOneDtype(q_, dy);
    Require(y.rank == 4 && dy.rank == 4, "out", "has the wrong rank");
    Require(log_sum_exp.dtype == SOFTHALF_FP32 && log_sum_exp.shape() == Queries(), "logsumexp",
            "is not that of the query");
    // Measured from the log-sum-exp in place of the largest score, the weights sum to 1.
    float* const statistics = NewStatistics();
    ForEachQuery(statistics, log_sum_exp, [](float* pair, float value) {
      pair[0] = value;
      pair[1] = 1;
    });
    auto args = softhalf_attention_backward_defaults(&args_);
    args.y = AsHeads(y);
    args.dy = AsHeads(dy);
    args.dq = AsHeads(dq);
    args.dk = AsHeads(dk);
    args.dv = AsHeads(dv);
    if (dbias) args.dbias = AsHeads(dbias);
    call_.Run(softhalf_attention_backward, args, q_.data, k_.data, v_.data, bias_.data, mask_.data,
              y.data, statistics, dy.data, dq.data, dk.data, dv.data, dbias.data);
  }

 private:
  static bool HasRows(const Tensor& x) { return x.sizes[3] == 1 || x.strides[3] == 1; }

  // x becomes a copy unless its last axis is contiguous.
  softhalf_heads AsHeads(Tensor& x) {
    if (!HasRows(x)) x = call_.Dense(x);
    return {x.dtype,    x.sizes[0],   x.sizes[1],   x.sizes[2],
            x.sizes[3], x.strides[0], x.strides[1], x.strides[2]};
  }

  float* NewStatistics() {
    return call_.Scratch(SOFTHALF_FP32, {q_.sizes[0], q_.sizes[1], q_.sizes[2], 2}).As<float>();
  }

  Call& call_;
  Tensor q_, k_, v_, bias_, mask_;
  softhalf_attention_args args_;
};

// A mask may have one column for all keys, but softhalf's has one for each.
Sizes WithColumns(const Tensor& mask, size_t keys) {
  Sizes shape = mask.shape();
  shape[mask.rank - 1] = keys;
  return shape;
}

Attention Fused(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, double dropout,
                bool is_causal, Tensor mask, std::optional<double> scale) {
  Require(dropout == 0, "dropout_p", "is not 0");
  Require(q.rank == 4 && k.rank == 4 && v.rank == 4, "an operand", "has the wrong rank");
  Require(q.sizes[3] == v.sizes[3], "value", "has another width");
  if (mask) {
    Require(mask.dtype != SOFTHALF_BOOL, "attn_mask", "has another type");
    Require(mask.rank == 2 || mask.rank == 4, "attn_mask", "has the wrong rank");
    mask = mask.Expanded(WithColumns(mask, k.sizes[2])).WithRank(4);
  }
  return {call, q, k, v, mask, is_causal, scale};
}

void FusedForward(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, double dropout,
                  bool is_causal, const OptionalTensor& mask, std::optional<double> scale) {
  Attention attention = Fused(call, q, k, v, dropout, is_causal, mask, scale);
  const Tensor y = call.ResultLike(q, q.strides[3] == 1 ? OrderOf(q) : kRowMajor);
  attention.Forward(y, call.Result(SOFTHALF_FP32, attention.Queries(), kByToken));
}

void FusedBackward(Call& call, const Tensor& dy, const Tensor& q, const Tensor& k, const Tensor& v,
                   const Tensor& y, const Tensor& log_sum_exp, double dropout, bool is_causal,
                   const OptionalTensor& mask, std::optional<double> scale) {
  Attention attention = Fused(call, q, k, v, dropout, is_causal, mask, scale);
  RequireOneDtype(q, y);
  const Tensor dq = call.ResultLike(q, kByToken), dk = call.ResultLike(k, kByToken);
  attention.Backward(dy, y, log_sum_exp, dq, dk, call.ResultLike(v, kByToken), {});
}

// Brings operands of any rank, whose leading axes broadcast, to four axes.
class Folding {
 public:
  enum Role { kQueries, kKeys, kValues, kMask };

  Folding(Call& call, const Tensor& q, const Tensor& k, const Tensor& v, const Tensor& mask,
          bool shares_heads)
      : call_(call), rank_(std::max({q.rank, k.rank, v.rank, 4U})), operands_{q, k, v, mask} {
    Require(q.rank >= 2 && k.rank >= 2 && v.rank >= 2, "an operand", "has the wrong rank");
    Require(mask.rank <= std::max(q.rank, k.rank), "attn_mask", "has the wrong rank");
    Require(!shares_heads || std::min({q.rank, k.rank, v.rank}) > 2, "an operand", "has no heads");
    for (Tensor& each : operands_) each = each.WithRank(rank_);
    const size_t heads = rank_ - 3;
    Sizes leading(operands_[kQueries].sizes, heads + 1);
    for (const Role role : {kKeys, kValues}) Broadcast(leading, {operands_[role].sizes, heads + 1});
    for (const Role role : {kQueries, kKeys, kValues, kMask}) {
      Sizes& shape = shapes_[role] = operands_[role].shape();
      if (!operands_[role]) continue;
      const bool is_shared =
          role == kMask && Tensor(q.dtype, {shape.of.data(), heads}).count() == 1;
      if (!is_shared) std::copy_n(leading.of.begin(), heads, shape.of.begin());
      const bool is_grouped = shares_heads && (role == kKeys || role == kValues);
      if (role == kQueries || (shape[heads] != 1 && !is_grouped)) shape[heads] = leading[heads];
    }
    if (mask) shapes_[kMask][rank_ - 1] = k.sizes[k.rank - 2];
    const size_t result_rank = std::max({q.rank, k.rank, v.rank});
    result_ = {&shapes_[kQueries][rank_ - result_rank], result_rank};
    result_[result_rank - 1] = v.sizes[v.rank - 1];
  }

  const Sizes& result() const { return result_; }
  Tensor Folded(const Tensor& x) const { return call_.Merged(x.WithRank(rank_), 0, rank_ - 3); }

  Attention Describe(bool is_causal, std::optional<double> scale) const {
    const auto each = [&](Role role) {
      return operands_[role] ? Folded(operands_[role].Expanded(shapes_[role])) : Tensor();
    };
    return {call_, each(kQueries), each(kKeys), each(kValues), each(kMask), is_causal, scale};
  }

  // Where the kernel writes a gradient: into `wanted` itself, unless that is absent or broadcast.
  Tensor Destination(Role role, const Tensor& wanted) const {
    if (!wanted && role == kMask) return {};
    if (wanted && wanted.WithRank(rank_).shape() == shapes_[role]) return wanted;
    return call_.Scratch(SOFTHALF_FP32, shapes_[role]);
  }

  void Complete(const Tensor& written, const Tensor& wanted) const {
    if (!wanted || written.data == wanted.data) return;
    const Tensor sum = wanted.WithRank(rank_);
    uint32_t axes = 0;
    for (size_t i = 0; i < rank_; ++i) axes |= uint32_t{sum.sizes[i] != written.sizes[i]} << i;
    Reduce(call_, SOFTHALF_SUM, written, axes, sum);
  }

 private:
  Call& call_;
  size_t rank_;
  Tensor operands_[4];
  Sizes shapes_[4], result_;
};

// PyTorch's rule for choosing its fused operator.
bool SuitsFused(const Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                const Tensor& mask, double dropout, bool shares_heads) {
  const auto suits = [&](const Tensor& x) {
    return x.rank == 4 && x.strides[3] == 1 && x.sizes[0] == q.sizes[0] && x.sizes[3] == q.sizes[3];
  };
  if (dropout != 0 || !suits(q) || !suits(k) || !suits(v)) return false;
  if (k.sizes[1] != v.sizes[1] || (k.sizes[1] != q.sizes[1] && !shares_heads)) return false;
  return !mask || ((mask.rank == 2 || mask.rank == 4) && !call.argument(3).requires_grad);
}

Outcome General(Call& call, const Tensor& q, const Tensor& k, const Tensor& v,
                const OptionalTensor& mask, double dropout, bool is_causal,
                std::optional<double> scale, bool shares_heads) {
  if (SuitsFused(call, q, k, v, mask, dropout, shares_heads)) return kPassed;
  Require(!is_causal || !mask, "attn_mask", "is given with is_causal");
  const Folding folding(call, q, k, v, mask, shares_heads);
  Attention attention = folding.Describe(is_causal, scale);
  const uint64_t seed = dropout != 0 ? call.Draw().seed : 0;
  attention.SetDropout(dropout, seed);
  const Tensor y = call.Result(q.dtype, folding.result());
  if (!call.IsRecorded()) {
    attention.Forward(folding.Folded(y), {});
    return kDone;
  }
  // The backward pass gets a y of its own, since the caller may overwrite the other. Its rounding
  // reaches the gradients, so it is fp32 unless the fused operator could have had these values.
  const bool is_wide = dropout != 0 || (mask && call.argument(3).requires_grad);
  const Tensor log_sum_exp = call.Result(SOFTHALF_FP32, attention.Queries());
  const Tensor kept = call.Result(is_wide ? SOFTHALF_FP32 : y.dtype, y.shape());
  *call.Result(SOFTHALF_INT64, {}).As<uint64_t>() = seed;
  attention.Forward(folding.Folded(kept), log_sum_exp);
  call.Copy(kept, y);
  return kDone;
}

void GeneralBackward(Call& call, const Tensor& dy, const Tensor& log_sum_exp, const Tensor& y,
                     const Tensor& seed, const Tensor& q, const Tensor& k, const Tensor& v,
                     const OptionalTensor& mask, double dropout, bool is_causal,
                     std::optional<double> scale, bool shares_heads) {
  const Folding folding(call, q, k, v, mask, shares_heads);
  Attention attention = folding.Describe(is_causal, scale);
  attention.SetDropout(dropout, *seed.As<uint64_t>());
  const Tensor wanted[] = {call.Gradient(0, q), call.Gradient(1, k), call.Gradient(2, v),
                           call.Gradient(3, mask)};
  Tensor written[4];
  for (size_t i = 0; i < 4; ++i) {
    written[i] = folding.Destination(static_cast<Folding::Role>(i), wanted[i]);
  }
  attention.Backward(folding.Folded(dy), folding.Folded(y), log_sum_exp, folding.Folded(written[0]),
                     folding.Folded(written[1]), folding.Folded(written[2]),
                     folding.Folded(written[3]));
  for (size_t i = 0; i < 4; ++i) folding.Complete(written[i], wanted[i]);
}

}  // namespace

Kernels AttentionKernels() {
  // PyTorch's unfused attention keeps fp32 copies of its operands.
  return {
      {"_scaled_dot_product_flash_attention_for_cpu", kKernel<FusedForward>},
      {"_scaled_dot_product_flash_attention_for_cpu_backward", kKernel<FusedBackward>},
      {"scaled_dot_product_attention", kDifferentiable<General, GeneralBackward, host::kCopies>}};
}

}  // namespace softhalf::python::operators
