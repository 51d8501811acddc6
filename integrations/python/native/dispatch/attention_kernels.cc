// The fused kernel behind scaled_dot_product_attention, and its gradient. Both keep to what PyTorch
// saves between them, so either may be paired with PyTorch's other half.
#include <cmath>
#include <cstring>
#include <optional>
#include <tuple>
#include <vector>

#include "dispatch/kernel.h"
#include "softhalf/attention.h"

namespace softhalf::python::dispatch {
namespace {

// [sequences, heads, tokens, ...], with the heads of a token side by side.
constexpr Tensor::Axes kByToken = {0, 2, 1, 3};

template <class T>
T FromSlot(aten::Slot slot) {
  T value;
  std::memcpy(&value, &slot, sizeof value);
  return value;
}

// Four axes, or the last two of them.
softhalf_heads AsHeads(Tensor& x) {
  const size_t last = x.rank() - 1;
  if (x.size(last) > 1 && x.stride(last) != 1) x.MakeDense(Tensor::kRowMajor);
  x.MakeAligned();
  if (x.rank() == 2) return {x.dtype(), 1, 1, x.size(0), x.size(1), 0, 0, x.stride(0)};
  return {x.dtype(), x.size(0),   x.size(1),   x.size(2),
          x.size(3), x.stride(0), x.stride(1), x.stride(2)};
}

// For an x of at least 1. libm's logarithm would make gradients depend on the machine.
double Log(double x) {
  int exponent = 0;
  const double fraction = 2 * std::frexp(x, &exponent);
  const double t = (fraction - 1) / (fraction + 1);
  double series = 0;  // of atanh(t) / t, where t < 1/3
  for (int odd = 17; odd > 0; odd -= 2) series = series * (t * t) + 1.0 / odd;
  return (exponent - 1) * 0.6931471805599453 + 2 * t * series;
}

// Calls visit(the query's pair of statistics, its index in `log_sum_exp`).
template <class Visit>
void ForEachQuery(std::vector<float>& statistics, const Tensor& log_sum_exp, const Visit& visit) {
  float* pair = statistics.data();
  for (size_t sequence = 0; sequence < log_sum_exp.size(0); ++sequence) {
    for (size_t head = 0; head < log_sum_exp.size(1); ++head) {
      const size_t first = sequence * log_sum_exp.stride(0) + head * log_sum_exp.stride(1);
      for (size_t row = 0; row < log_sum_exp.size(2); ++row, pair += 2) {
        visit(pair, first + row * log_sum_exp.stride(2));
      }
    }
  }
}

// The arguments that both operators have.
struct Problem {
  Problem(const aten::Slot* operands, const aten::Slot* options)
      : q(TakeTensor(operands[0])),
        k(TakeTensor(operands[1])),
        v(TakeTensor(operands[2])),
        dropout(FromSlot<double>(options[0])),
        is_causal(FromSlot<bool>(options[1])),
        bias(TakeOptionalTensor(options[2])) {
    if (const auto slot = TakeOptional(options[3])) scale = FromSlot<double>(*slot);
  }

  // All but y.
  softhalf_attention_args Describe() {
    Require(dropout == 0, "dropout_p", "is not 0");
    Require(k.dtype() == q.dtype() && v.dtype() == q.dtype(), "an operand", "has another type");
    Require(q.rank() == 4 && k.rank() == 4 && v.rank() == 4, "an operand", "has the wrong rank");
    Require(q.size(3) == v.size(3), "value", "has another width");
    Require(q.count() > 0 && k.count() > 0, "an operand", "is empty");
    auto args = softhalf_attention_defaults(AsHeads(q), AsHeads(k), AsHeads(v), {});
    args.scale = static_cast<float>(scale.value_or(0));
    Require(!scale || args.scale != 0, "scale", "is 0");
    if (bias) {
      Require(bias->dtype() == q.dtype() || bias->dtype() == SOFTHALF_FP32, "attn_mask",
              "has another type");
      Require(bias->rank() == 2 || bias->rank() == 4, "attn_mask", "has the wrong rank");
      args.bias = AsHeads(*bias);
    }
    const size_t queries = q.size(2), keys = k.size(2);
    if (is_causal && queries == keys) args.flags = SOFTHALF_CAUSAL;
    if (is_causal && queries != keys) {
      // PyTorch puts the first query at the first key, and softhalf the last at the last.
      visible.resize(queries * keys);
      for (size_t i = 0; i < visible.size(); ++i) visible[i] = i % keys <= i / keys;
      args.mask = softhalf_heads_stacked(SOFTHALF_BOOL, 1, 1, queries, keys);
    }
    statistics.resize(q.size(0) * q.size(1) * queries * 2);
    return args;
  }

  const void* bias_data() const { return bias ? bias->data() : nullptr; }
  const void* mask_data() const { return visible.empty() ? nullptr : visible.data(); }

  template <class Result, class... Tensors>
  Result CallStock(const Kernel& kernel, const Tensors&... tensors) const {
    return kernel
        .CallStock<Result, decltype(tensors.at())..., double, bool, const OptionalAtTensor&>(
            tensors.at()..., dropout, is_causal, ForStock(bias), scale);
  }

  Tensor q, k, v;
  double dropout;
  bool is_causal;
  std::optional<Tensor> bias;
  std::optional<double> scale;
  std::vector<uint8_t> visible;
  std::vector<float> statistics;
};

template <class Results>
void Return(const Results& results, aten::Slot* stack) {
  std::apply([&](const auto&... each) { ((*stack++ = Tensor(each).Release()), ...); }, results);
}

void Forward(aten::Slot* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  Problem in(stack, stack + 3);
  const auto ours = [&](const softhalf_context* context) {
    softhalf_attention_args args = in.Describe();
    Tensor y = in.q.EmptyLike(in.q.Order());
    args.y = AsHeads(y);
    Check(softhalf_attention(context, &args, in.q.data(), in.k.data(), in.v.data(), in.bias_data(),
                             in.mask_data(), y.mutable_data(), in.statistics.data()));
    Tensor log_sum_exp = Tensor::Empty(SOFTHALF_FP32, 3, in.q.sizes(), kByToken);
    auto* const values = static_cast<float*>(log_sum_exp.mutable_data());
    ForEachQuery(in.statistics, log_sum_exp, [&](const float* pair, size_t index) {
      const float peak = pair[0], sum = pair[1];  // the sum is otherwise NaN, or 0 without keys
      values[index] = sum >= 1 ? static_cast<float>(peak + Log(sum)) : sum;
    });
    stack[0] = y.Release();
    stack[1] = log_sum_exp.Release();
  };
  if (attention.Try(in.q, ours)) return;
  Return(in.CallStock<std::tuple<AtTensor, AtTensor>>(attention, in.q, in.k, in.v), stack);
}

void Backward(aten::Slot* stack, uint64_t /*arguments*/, uint64_t /*results*/) {
  Tensor dy = TakeTensor(stack[0]), y = TakeTensor(stack[4]), log_sum_exp = TakeTensor(stack[5]);
  Problem in(stack + 1, stack + 6);
  const auto ours = [&](const softhalf_context* context) {
    const softhalf_attention_args forward = in.Describe();
    for (const Tensor* each : {&dy, &y}) {
      Require(each->dtype() == in.q.dtype() && each->rank() == 4, "out", "is not like the query");
    }
    Require(log_sum_exp.dtype() == SOFTHALF_FP32 && log_sum_exp.rank() == 3 &&
                std::equal(in.q.sizes(), in.q.sizes() + 3, log_sum_exp.sizes()),
            "logsumexp", "is not that of the query");
    log_sum_exp.MakeAligned();
    // Measured from the log-sum-exp in place of the largest score, the weights sum to 1.
    const auto* const values = static_cast<const float*>(log_sum_exp.data());
    ForEachQuery(in.statistics, log_sum_exp, [&](float* pair, size_t index) {
      pair[0] = values[index];
      pair[1] = 1;
    });
    Tensor dq = in.q.EmptyLike(kByToken), dk = in.k.EmptyLike(kByToken);
    Tensor dv = in.v.EmptyLike(kByToken);
    auto args = softhalf_attention_backward_defaults(&forward);
    args.y = AsHeads(y);
    args.dy = AsHeads(dy);
    args.dq = AsHeads(dq);
    args.dk = AsHeads(dk);
    args.dv = AsHeads(dv);
    Check(softhalf_attention_backward(context, &args, in.q.data(), in.k.data(), in.v.data(),
                                      in.bias_data(), in.mask_data(), y.data(),
                                      in.statistics.data(), dy.data(), dq.mutable_data(),
                                      dk.mutable_data(), dv.mutable_data(), nullptr));
    stack[0] = dq.Release();
    stack[1] = dk.Release();
    stack[2] = dv.Release();
  };
  if (attention_backward.Try(dy, ours)) return;
  using Gradients = std::tuple<AtTensor, AtTensor, AtTensor>;
  Return(in.CallStock<Gradients>(attention_backward, dy, in.q, in.k, in.v, y, log_sum_exp), stack);
}

}  // namespace

Kernel attention = {"_scaled_dot_product_flash_attention_for_cpu", Forward,
                    "_ZN2at3cpu43_scaled_dot_product_flash_attention_for_cpu"
                    "ERKNS_6TensorES3_S3_dbRKSt8optionalIS1_ES4_IdE"};
Kernel attention_backward = {"_scaled_dot_product_flash_attention_for_cpu_backward", Backward,
                             "_ZN2at3cpu52_scaled_dot_product_flash_attention_for_cpu_backward"
                             "ERKNS_6TensorES3_S3_S3_S3_S3_dbRKSt8optionalIS1_ES4_IdE"};

}  // namespace softhalf::python::dispatch
