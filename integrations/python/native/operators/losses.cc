// The squared error, and the negative log-likelihood, which `cross_entropy` ends in. PyTorch sums
// them, and counts their terms, in 16 bits.
#include <cstring>

#include "operators/kernel.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// at::Reduction.
enum : int64_t { kNoReduction, kMean, kSum };

void RequireReduction(int64_t reduction) {
  Require(reduction >= kNoReduction && reduction <= kSum, "reduction", "is unknown");
}

float Load(const Tensor& x, size_t offset) {
  if (x.dtype == SOFTHALF_BF16) return softhalf_bf16_to_float(x.As<softhalf_bf16>()[offset]);
  if (x.dtype == SOFTHALF_FP16) return softhalf_fp16_to_float(x.As<softhalf_fp16>()[offset]);
  return x.As<float>()[offset];
}

void Store(float value, const Tensor& x, size_t offset = 0) {
  if (x.dtype == SOFTHALF_BF16) {
    x.As<softhalf_bf16>()[offset] = softhalf_bf16_from_float(value);
  } else if (x.dtype == SOFTHALF_FP16) {
    x.As<softhalf_fp16>()[offset] = softhalf_fp16_from_float(value);
  } else {
    x.As<float>()[offset] = value;
  }
}

// The targets of an input [classes], [samples, classes] or, for images, [samples, classes, H, W].
// Sums over them are in fp64, in their order.
class Targets {
 public:
  Targets(Call& call, const Tensor& x, const Tensor& target, const Tensor& weight, bool are_images,
          int64_t reduction, int64_t ignored)
      : classes_(call.Dense(target).As<int64_t>()), ignored_(ignored), weight_(weight) {
    RequireOneDtype(x, weight);
    RequireReduction(reduction);
    Require(x.dtype <= SOFTHALF_FP32, "the input", "has another type");
    Require(are_images ? x.rank == 4 : x.rank == 1 || x.rank == 2, "the input",
            "has the wrong rank");
    for (size_t axis = 0; axis < x.rank; ++axis) {
      if (x.rank > 1 && axis != 1) shape.Append(x.sizes[axis]);
    }
    const size_t classes = x.sizes[x.rank > 1 ? 1 : 0];
    Require(target.dtype == SOFTHALF_INT64 && target.shape() == shape, "target",
            "has another type or shape");
    Require(!weight || weight.shape() == Sizes{classes}, "weight", "has another shape");
    for (size_t i = 0, count = target.count(); i < count; ++i) {
      if (classes_[i] == ignored) continue;
      Require(static_cast<size_t>(classes_[i]) < classes, "target", "is out of range");
      total_weight += WeightOf(i);
    }
  }

  // Calls visit(i, its weight, the offset in x of the element that it names) for each target i that
  // is not ignored.
  template <class Visit>
  void ForEach(const Tensor& x, const Visit& visit) const {
    const auto size = [&](size_t axis) { return axis < x.rank && x.rank > 1 ? x.sizes[axis] : 1; };
    const size_t class_stride = x.strides[x.rank > 1 ? 1 : 0], rows = size(2), cols = size(3);
    size_t i = 0;
    for (size_t sample = 0; sample < size(0); ++sample) {
      for (size_t row = 0; row < rows; ++row) {
        const size_t first = sample * x.strides[0] + row * x.strides[2];
        for (size_t col = 0; col < cols; ++col, ++i) {
          if (classes_[i] == ignored_) continue;
          visit(i, WeightOf(i), first + classes_[i] * class_stride + col * x.strides[3]);
        }
      }
    }
  }

  Sizes shape;
  double total_weight = 0;

 private:
  float WeightOf(size_t i) const {
    return weight_ ? Load(weight_, classes_[i] * weight_.strides[0]) : 1;
  }

  const int64_t* classes_;
  int64_t ignored_;
  const Tensor& weight_;
};

// Dense, and filled with +0.
Tensor Zeros(Call& call, softhalf_dtype dtype, const Sizes& shape) {
  Tensor x = call.Result(dtype, shape);
  if (!x.IsDense()) x = call.Staged(x);
  std::memset(x.data, 0, x.SpannedBytes());
  return x;
}

template <bool kAreImages>
void Forward(Call& call, const Tensor& x, const Tensor& target, const OptionalTensor& weight,
             int64_t reduction, int64_t ignored) {
  const Targets targets(call, x, target, weight, kAreImages, reduction, ignored);
  const Tensor y = Zeros(call, x.dtype, reduction == kNoReduction ? targets.shape : Sizes());
  const Tensor total_weight = Zeros(call, x.dtype, {});
  double sum = 0;
  targets.ForEach(x, [&](size_t i, float share, size_t at) {
    const float loss = -Load(x, at) * share;
    if (reduction == kNoReduction) Store(loss, y, i);
    sum += loss;
  });
  if (reduction != kNoReduction)
    Store(static_cast<float>(reduction == kMean ? sum / targets.total_weight : sum), y);
  if (reduction != kNoReduction || x.rank == 1)
    Store(static_cast<float>(targets.total_weight), total_weight);
}

// It sums the weights anew, since PyTorch's sum has been rounded, and may have overflowed.
template <bool kAreImages>
void Backward(Call& call, const Tensor& gradient, const Tensor& x, const Tensor& target,
              const OptionalTensor& weight, int64_t reduction, int64_t ignored,
              Ignored /*total_weight*/) {
  RequireOneDtype(x, gradient);
  const Targets targets(call, x, target, weight, kAreImages, reduction, ignored);
  const bool is_each = reduction == kNoReduction;
  Require(is_each ? gradient.shape() == targets.shape : gradient.count() == 1, "grad_output",
          "has another shape");
  const Tensor dy = call.Dense(gradient), dx = Zeros(call, x.dtype, x.shape());
  const float factor = reduction == kMean ? static_cast<float>(-1 / targets.total_weight) : -1;
  targets.ForEach(dx, [&](size_t i, float share, size_t at) {
    Store(Load(dy, is_each ? i : 0) * factor * share, dx, at);
  });
}

// With classes for targets and no smoothing, PyTorch calls only log_softmax and the loss above.
Outcome CrossEntropy(Call& /*call*/, Ignored /*x*/, const RawTensor& target, Ignored, Ignored,
                     Ignored, double smoothing) {
  return target.dtype == SOFTHALF_INT64 && smoothing == 0 ? kPassed : kRefused;
}

Tensor Difference(Call& call, const Tensor& x, const Tensor& target, int64_t reduction) {
  RequireOneDtype(x, target);
  RequireReduction(reduction);
  Require(x.shape() == target.shape(), "target", "has another shape");
  const Tensor difference = call.Scratch(SOFTHALF_FP32, x.shape(), OrderOf(x));
  Pointwise(call, Operator(SOFTHALF_SUBTRACT), difference, x, target);
  return difference;
}

void SquaredError(Call& call, const Tensor& x, const Tensor& target, int64_t reduction) {
  const Tensor errors = Difference(call, x, target, reduction);
  const Tensor squares = reduction == kNoReduction ? call.ResultLike(x, OrderOf(x)) : errors;
  Pointwise(call, Operator(SOFTHALF_MULTIPLY), squares, errors, errors);
  if (reduction == kNoReduction) return;
  Reduce(call, reduction == kMean ? SOFTHALF_MEAN : SOFTHALF_SUM, squares, (1U << x.rank) - 1,
         call.Result(x.dtype, {}));
}

void SquaredErrorBackward(Call& call, const Tensor& dy, const Tensor& x, const Tensor& target,
                          int64_t reduction) {
  RequireOneDtype(x, dy);
  const Tensor errors = Difference(call, x, target, reduction);
  const double terms = reduction == kMean ? static_cast<double>(x.count()) : 1;
  Pointwise(call, Operator(SOFTHALF_MULTIPLY), call.ResultLike(x), errors,
            Scaled(call, dy, static_cast<float>(2 / terms)));
}

}  // namespace

Kernels LossKernels() {
  return {{"nll_loss_forward", kKernel<Forward<false>>},
          {"nll_loss2d_forward", kKernel<Forward<true>>},
          {"nll_loss_backward", kKernel<Backward<false>>},
          {"nll_loss2d_backward", kKernel<Backward<true>>},
          {"cross_entropy_loss", kKernel<CrossEntropy>},
          {"mse_loss", kKernel<SquaredError>},
          {"mse_loss_backward", kKernel<SquaredErrorBackward>}};
}

}  // namespace softhalf::python::operators
