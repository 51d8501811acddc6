// The squared error, and the negative log-likelihood, which `cross_entropy` ends in. PyTorch sums
// them, and counts their terms, in 16 bits.
#include <cstring>

#include "operators/kernel.h"
#include "operators/map.h"
#include "operators/steps.h"

namespace softhalf::python::operators {
namespace {

// at::Reduction.
enum : int64_t { kNoReduction, kMean, kSum };

void RequireReduction(int64_t reduction) {
  Require(reduction >= kNoReduction && reduction <= kSum, "reduction", "is unknown");
}

// Calls work(a value of an unsigned type as wide as an element of x).
template <class Work>
void WithWidthOf(const Tensor& x, const Work& work) {
  x.dtype == SOFTHALF_FP32 ? work(uint32_t{}) : work(uint16_t{});
}

// The targets of an input [classes], [samples, classes] or, for images, [samples, classes, H, W].
class Targets {
 public:
  static constexpr size_t kPiece = 1024;

  Targets(Call& call, const Tensor& x, const Tensor& target, const Tensor& weight, bool are_images,
          int64_t reduction, int64_t ignored)
      : classes_(call.Dense(target).As<int64_t>()), count_(target.count()), ignored_(ignored) {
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
    size_t counted = 0;
    for (size_t i = 0; i < count_; ++i) {
      if (classes_[i] == ignored) continue;
      Require(static_cast<size_t>(classes_[i]) < classes, "target", "is out of range");
      ++counted;
    }
    total_weight = static_cast<double>(counted);
    if (!weight) return;
    weights_ = Scaled(call, weight, 1).As<float>();
    total_weight = 0;
    for (size_t i = 0; i < count_; ++i)
      total_weight += classes_[i] == ignored ? 0 : weights_[classes_[i]];
  }

  // Calls work(first, count) for pieces of the targets, in order.
  template <class Work>
  void InPieces(const Work& work) const {
    for (size_t first = 0; first < count_; first += kPiece)
      work(first, std::min(kPiece, count_ - first));
  }

  // Calls visit(its place in the piece, the offset in x of the element that it names) for each
  // target of a piece that is not ignored.
  template <class Visit>
  void ForEach(const Tensor& x, size_t first, size_t count, const Visit& visit) const {
    // A line is a row of an image, or else all targets.
    const bool is_image = x.rank == 4;
    const size_t length = is_image ? x.sizes[3] : count_, step = x.strides[is_image ? 3 : 0];
    const size_t class_stride = x.strides[x.rank > 1 ? 1 : 0];
    const int64_t *const classes = classes_ + first, ignored = ignored_;
    for (size_t i = 0; i < count;) {
      const size_t line = (first + i) / length, col = (first + i) % length;
      size_t at = col * step;
      if (is_image) at += line / x.sizes[2] * x.strides[0] + line % x.sizes[2] * x.strides[2];
      for (const size_t end = std::min(count, i + length - col); i < end; ++i, at += step) {
        if (classes[i] != ignored) visit(i, at + classes[i] * class_stride);
      }
    }
  }

  // Multiplies each value of a piece by `factor`, and then by its target's weight.
  void Weigh(float* values, size_t first, size_t count, float factor) const {
    for (size_t i = 0; i < count; ++i) values[i] *= factor;
    for (size_t i = 0; weights_ != nullptr && i < count; ++i) {
      if (classes_[first + i] != ignored_) values[i] *= weights_[classes_[first + i]];
    }
  }

  Sizes shape;
  double total_weight;

 private:
  const int64_t* classes_;
  size_t count_;
  int64_t ignored_;
  const float* weights_ = nullptr;
};

Tensor DenseResult(Call& call, softhalf_dtype dtype, const Sizes& shape) {
  const Tensor x = call.Result(dtype, shape);
  return x.IsDense() ? x : call.Staged(x);
}

void StoreNumber(double value, const Tensor& to) {
  Convert(SOFTHALF_FP64, &value, to.dtype, to.data, 1);
}

template <bool kAreImages>
void Forward(Call& call, const Tensor& x, const Tensor& target, const OptionalTensor& weight,
             int64_t reduction, int64_t ignored) {
  const Targets targets(call, x, target, weight, kAreImages, reduction, ignored);
  const bool is_each = reduction == kNoReduction;
  const Tensor y = DenseResult(call, x.dtype, is_each ? targets.shape : Sizes());
  StoreNumber(is_each && x.rank > 1 ? 0 : targets.total_weight, call.Result(x.dtype, {}));
  constexpr size_t kSums = 4;
  double sums[kSums] = {};  // of every fourth loss
  targets.InPieces([&](size_t first, size_t count) {
    float losses[Targets::kPiece + kSums];
    WithWidthOf(x, [&](auto bits) {
      using Bits = decltype(bits);
      const Bits* const values = x.As<Bits>();
      Bits chosen[Targets::kPiece];
      std::fill_n(chosen, count, static_cast<Bits>(Bits{1} << (8 * sizeof bits - 1)));  // -0
      targets.ForEach(x, first, count, [&](size_t i, size_t at) { chosen[i] = values[at]; });
      Convert(x.dtype, chosen, SOFTHALF_FP32, losses, count);
    });
    targets.Weigh(losses, first, count, -1);
    if (is_each)
      return Convert(SOFTHALF_FP32, losses, y.dtype, y.data + first * y.element_bytes(), count);
    std::fill_n(losses + count, kSums, 0);
    for (size_t i = 0; i < count; i += kSums) {
      for (size_t j = 0; j < kSums; ++j) sums[j] += losses[i + j];
    }
  });
  const double sum = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  if (!is_each) StoreNumber(reduction == kMean ? sum / targets.total_weight : sum, y);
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
  const Tensor dy = call.Dense(gradient), dx = DenseResult(call, x.dtype, x.shape());
  std::memset(dx.data, 0, dx.SpannedBytes());
  const float factor = reduction == kMean ? static_cast<float>(-1 / targets.total_weight) : -1;
  targets.InPieces([&](size_t first, size_t count) {
    float shares[Targets::kPiece];
    Convert(dy.dtype, dy.data + (is_each ? first : 0) * dy.element_bytes(), SOFTHALF_FP32, shares,
            is_each ? count : 1);
    if (!is_each) std::fill_n(shares + 1, count - 1, shares[0]);
    targets.Weigh(shares, first, count, factor);
    WithWidthOf(dx, [&](auto bits) {
      using Bits = decltype(bits);
      Bits rounded[Targets::kPiece], *const values = dx.As<Bits>();
      Convert(SOFTHALF_FP32, shares, dx.dtype, rounded, count);
      targets.ForEach(dx, first, count, [&](size_t i, size_t at) { values[at] = rounded[i]; });
    });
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
