// The negative log-likelihood, which `cross_entropy` ends in. PyTorch sums it, and counts its
// targets, in 16 bits.
#include <cstring>

#include "operators/kernel.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// at::Reduction.
enum : int64_t { kNoReduction, kMean, kSum };

template <class Work>
void WithElementOf(const Tensor& x, const Work& work) {
  Require(x.dtype <= SOFTHALF_FP32, "the input", "has another type");
  x.dtype == SOFTHALF_FP32 ? work(float{}) : work(uint16_t{});
}

// The targets of an input [classes], [samples, classes] or, for images, [samples, classes, H, W].
class Targets {
 public:
  Targets(Call& call, const Tensor& x, const Tensor& target, const Tensor& weight, bool are_images,
          int64_t reduction, int64_t ignored)
      : call_(call), classes_(call.Dense(target).As<int64_t>()), ignored_(ignored) {
    RequireOneDtype(x, weight);
    Require(are_images ? x.rank == 4 : x.rank == 1 || x.rank == 2, "the input",
            "has the wrong rank");
    Require(reduction >= kNoReduction && reduction <= kSum, "reduction", "is unknown");
    const Tensor batch = x.WithRank(2);
    for (size_t axis = 0; axis < x.rank; ++axis) {
      if (x.rank > 1 && axis != 1) shape.Append(x.sizes[axis]);
    }
    Require(target.dtype == SOFTHALF_INT64 && target.shape() == shape, "target",
            "has another type or shape");
    Require(!weight || weight.shape() == Sizes{batch.sizes[1]}, "weight", "has another shape");
    const Tensor class_weights = weight ? Scaled(call, weight, 1) : Tensor();
    weights = call.Scratch(SOFTHALF_FP32, shape);
    for (size_t i = 0, count = target.count(); i < count; ++i) {
      const auto chosen = static_cast<size_t>(classes_[i]);
      Require(IsIgnored(i) || chosen < batch.sizes[1], "target", "is out of range");
      weights.As<float>()[i] = IsIgnored(i) ? 0 : weight ? class_weights.As<float>()[chosen] : 1;
    }
  }

  bool IsIgnored(size_t i) const { return classes_[i] == ignored_; }

  // Calls visit(i, the offset in x of the element that target i names), unless it is ignored.
  template <class Visit>
  void ForEach(const Tensor& input, const Visit& visit) const {
    Tensor x = input.WithRank(2);
    while (x.rank < 4) x = x.Unsqueezed(x.rank);
    size_t i = 0;
    for (size_t sample = 0; sample < x.sizes[0]; ++sample) {
      for (size_t row = 0; row < x.sizes[2]; ++row) {
        const size_t first = sample * x.strides[0] + row * x.strides[2];
        for (size_t col = 0; col < x.sizes[3]; ++col, ++i) {
          if (!IsIgnored(i)) visit(i, first + classes_[i] * x.strides[1] + col * x.strides[3]);
        }
      }
    }
  }

  float Sum(const Tensor& terms) const {
    const Tensor sum = call_.Number(0);
    Reduce(call_, SOFTHALF_SUM, terms, (1U << terms.rank) - 1, sum);
    return *sum.As<float>();
  }

  Sizes shape;
  Tensor weights;  // of each target, in fp32

 private:
  Call& call_;
  const int64_t* classes_;
  int64_t ignored_;
};

template <bool kAreImages>
void Forward(Call& call, const Tensor& x, const Tensor& target, const OptionalTensor& weight,
             int64_t reduction, int64_t ignored) {
  const Targets targets(call, x, target, weight, kAreImages, reduction, ignored);
  const Tensor chosen = call.Scratch(x.dtype, targets.shape);
  std::memset(chosen.data, 0, chosen.SpannedBytes());
  WithElementOf(x, [&](auto element) {
    using T = decltype(element);
    targets.ForEach(x, [&](size_t i, size_t at) { chosen.As<T>()[i] = x.As<T>()[at]; });
  });
  const Tensor losses = call.Scratch(SOFTHALF_FP32, targets.shape);
  Pointwise(call, Operator(SOFTHALF_MULTIPLY), losses, chosen, targets.weights);
  const Tensor y = call.Result(x.dtype, reduction == kNoReduction ? targets.shape : Sizes());
  const Tensor total_weight = call.Result(x.dtype, {});
  const float total = reduction == kNoReduction && x.rank > 1 ? 0 : targets.Sum(targets.weights);
  if (reduction == kNoReduction) {
    Pointwise(call, Operator(SOFTHALF_SUBTRACT), y, call.Number(0), losses);
  } else {
    call.Copy(call.Number((0 - targets.Sum(losses)) / (reduction == kMean ? total : 1)), y);
  }
  call.Copy(call.Number(total), total_weight);
}

// It sums the weights anew, since `total_weight` has been rounded, and may have overflowed.
template <bool kAreImages>
void Backward(Call& call, const Tensor& dy, const Tensor& x, const Tensor& target,
              const OptionalTensor& weight, int64_t reduction, int64_t ignored,
              Ignored /*total_weight*/) {
  RequireOneDtype(x, dy);
  const Targets targets(call, x, target, weight, kAreImages, reduction, ignored);
  const float divisor = reduction == kMean ? targets.Sum(targets.weights) : 1;
  const Tensor shares = call.Scratch(SOFTHALF_FP32, dy.shape());
  const Tensor gradients = call.Scratch(x.dtype, targets.shape);
  Pointwise(call, Operator(SOFTHALF_DIVIDE), shares, dy, call.Number(-divisor));
  Pointwise(call, Operator(SOFTHALF_MULTIPLY), gradients, shares, targets.weights);
  const Tensor dx = call.ResultLike(x);
  call.Copy(call.Number(0), dx);
  WithElementOf(x, [&](auto element) {
    using T = decltype(element);
    targets.ForEach(dx, [&](size_t i, size_t at) { dx.As<T>()[at] = gradients.As<T>()[i]; });
  });
}

}  // namespace

Kernels LossKernels() {
  return {{"nll_loss_forward", kKernel<Forward<false>>},
          {"nll_loss2d_forward", kKernel<Forward<true>>},
          {"nll_loss_backward", kKernel<Backward<false>>},
          {"nll_loss2d_backward", kKernel<Backward<true>>}};
}

}  // namespace softhalf::python::operators
