// The network of examples/cnn, with its channels last. A step uploads its stripes, and downloads
// the loss.
#include "models.h"
#include "softhalf/softhalf.hpp"

namespace {

constexpr size_t kBatch = 8, kSide = 8, kChannels = 8, kClasses = 4;
constexpr size_t kFilters = (18 + kClasses) * kChannels, kCount = kFilters + 3 * kChannels;
constexpr float kDropout = 0.1f;

enum Stream : uint64_t { kWeights, kNoise, kMask };

// A tensor with its N-d description.
struct Shaped : Tensor {
  softhalf_tensor shape;
};

Shaped PartOf(const Tensor& all, size_t first, std::initializer_list<size_t> sizes) {
  return {all.columns(first, 0),
          softhalf_dense(all.layout.dtype, static_cast<uint32_t>(sizes.size()), sizes.begin())};
}

// All weights lie in one array, so that one call steps them all.
struct Parameters {
  Tensor all;
  Shaped stem = PartOf(all, 0, {kChannels, 1, 3, 3});
  Shaped depthwise = PartOf(all, 9 * kChannels, {kChannels, 1, 3, 3});
  Shaped head = PartOf(all, 18 * kChannels, {kClasses, kChannels, 1, 1});
  Shaped gain = PartOf(all, kFilters, {kChannels});
  Shaped shift = PartOf(all, kFilters + kChannels, {kChannels});
  Shaped bias = PartOf(all, kFilters + 2 * kChannels, {kChannels});
};

class Cnn final : public Trainee {
 public:
  explicit Cnn(Machine& machine) : machine_(machine) {
    const Shaped filters = PartOf(weights_.all, 0, {kFilters});
    softhalf_random_args normal = softhalf_random_defaults(SOFTHALF_NORMAL, filters.shape);
    normal.counter = {1, 0, kWeights, 0};
    normal.b = 0.4f;
    RUN_ON(machine_, random, normal, filters);
    machine_.Write(variance_, std::vector<float>(kChannels, 1));
    RUN_ON(machine_, copy, softhalf_copy_defaults(variance_.shape, weights_.gain.shape), variance_,
           weights_.gain);
    std::vector<int32_t> classes(kBatch);
    for (size_t n = 0; n < kBatch; ++n) classes[n] = static_cast<int32_t>(n % kClasses);
    machine_.Write(classes_, classes);
  }

  float Step(uint64_t step) override {
    DrawBatch(step);
    Forward(step);
    Backward(step);
    softhalf_optimizer_args adamw =
        softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, kCount);
    adamw.learning_rate = 0.03;
    adamw.step = step;
    RUN_ON(machine_, optimizer_step, adamw, weights_.all, gradients_.all, moment1_, moment2_,
           kNone);
    return machine_.Read<float>(loss_)[0];
  }

  // FNV-1a.
  std::string Digest() const override {
    uint32_t digest = 2166136261;
    for (const uint16_t bits : machine_.Read<uint16_t>(weights_.all))
      digest = (digest ^ bits) * 16777619;
    return Hex(digest, 8);
  }

 private:
  Shaped Array(size_t count, softhalf_dtype dtype = SOFTHALF_BF16) {
    return {machine_.Zeros(softhalf_matrix(dtype, 1, count)), softhalf_dense(dtype, 1, &count)};
  }
  Shaped Image(size_t channels, size_t side, softhalf_dtype dtype = SOFTHALF_BF16) {
    const size_t sizes[] = {kBatch, channels, side, side};
    return {Array(kBatch * channels * side * side, dtype), softhalf_channels_last(dtype, 4, sizes)};
  }

  // Stripes across, down and along either diagonal, under noise.
  void DrawBatch(uint64_t step) {
    std::vector<softhalf::bf16> stripes;
    for (size_t i = 0; i < stripes_.count(); ++i) {
      const size_t n = i / (kSide * kSide), y = i / kSide % kSide, x = i % kSide;
      const size_t along[] = {y, x, x + y, x + kSide - y};
      stripes.emplace_back((along[n % kClasses] + n / kClasses + step) % 4 < 2 ? 1.5f : 0.0f);
    }
    machine_.Write(stripes_, stripes);
    softhalf_random_args noise = softhalf_random_defaults(SOFTHALF_UNIFORM, images_.shape);
    noise.counter = {1, step, kNoise, 0};
    noise.a = -1;
    RUN_ON(machine_, random, noise, images_);
    Pointwise(SOFTHALF_ADD, 0, images_, stripes_, images_);
  }

  void Forward(uint64_t step) {
    RUN_ON(machine_, convolution, Stem(), images_, weights_.stem, kNone, kNone, stem_);
    RUN_ON(machine_, batch_norm_training, Norm(), stem_, weights_.gain, weights_.shift, mean_,
           variance_, normed_, statistics_);
    Pointwise(SOFTHALF_ACTIVATE, SOFTHALF_HARDSWISH, normed_, {}, large_);
    RUN_ON(machine_, pooling, MaxPool(), large_, pooled_, indices_);
    RUN_ON(machine_, convolution, Depthwise(), pooled_, weights_.depthwise, weights_.bias, kNone,
           mixed_);
    RUN_ON(machine_, dropout, Dropout(step), mixed_, small_);
    RUN_ON(machine_, pooling, GlobalPool(), small_, features_, kNone);
    RUN_ON(machine_, convolution, Head(), features_, weights_.head, kNone, kNone, logits_);
    softhalf_axis_cross_entropy_args loss = softhalf_axis_cross_entropy_defaults(logits_.shape, 1);
    loss.gradient = logits_.shape;
    RUN_ON(machine_, axis_cross_entropy, loss, logits_, classes_, losses_, loss_, logits_);
  }

  // Each gradient replaces an activation that is no longer needed.
  void Backward(uint64_t step) {
    const softhalf_convolution_args head = Head(), depthwise = Depthwise(), stem = Stem();
    RUN_ON(machine_, convolution_backward, softhalf_convolution_backward_defaults(&head), features_,
           weights_.head, logits_, dfeatures_, gradients_.head, kNone);
    RUN_ON(machine_, pooling_backward, GlobalPool(), dfeatures_, kNone, small_);
    RUN_ON(machine_, dropout, Dropout(step), small_, small_);
    Pointwise(SOFTHALF_ACTIVATE_BACKWARD, SOFTHALF_RELU, mixed_, small_, small_);
    RUN_ON(machine_, convolution_backward, softhalf_convolution_backward_defaults(&depthwise),
           pooled_, weights_.depthwise, small_, mixed_, gradients_.depthwise, gradients_.bias);
    RUN_ON(machine_, pooling_backward, MaxPool(), mixed_, indices_, large_);
    Pointwise(SOFTHALF_ACTIVATE_BACKWARD, SOFTHALF_HARDSWISH, normed_, large_, large_);
    const softhalf_channel_norm_args norm = Norm();
    softhalf_channel_norm_backward_args norm_back = softhalf_channel_norm_backward_defaults(&norm);
    norm_back.mean = norm_back.variance = {};
    RUN_ON(machine_, batch_norm_backward, norm_back, stem_, weights_.gain, kNone, kNone,
           statistics_, large_, large_, gradients_.gain, gradients_.shift);
    softhalf_convolution_backward_args stem_back = softhalf_convolution_backward_defaults(&stem);
    stem_back.dx = {};
    RUN_ON(machine_, convolution_backward, stem_back, images_, weights_.stem, large_, kNone,
           gradients_.stem, kNone);
  }

  void Pointwise(softhalf_operator op, softhalf_function function, const Shaped& a, const Shaped& b,
                 const Shaped& y) {
    softhalf_pointwise_args args = softhalf_pointwise_defaults(op, a.shape);
    args.function = function;
    args.b = b.shape;
    args.y = y.shape;
    RUN_ON(machine_, pointwise, args, a, b, kNone, y);
  }

  static softhalf_convolution_args Convolution(const Shaped& x, const Shaped& weights,
                                               size_t padding, const Shaped& y) {
    softhalf_convolution_args args =
        softhalf_convolution_defaults(x.shape, weights.shape, softhalf_even_window(1, padding));
    args.y = y.shape;
    return args;
  }
  softhalf_convolution_args Stem() const { return Convolution(images_, weights_.stem, 1, stem_); }
  softhalf_convolution_args Head() const {
    return Convolution(features_, weights_.head, 0, logits_);
  }
  softhalf_convolution_args Depthwise() const {
    softhalf_convolution_args args = Convolution(pooled_, weights_.depthwise, 1, mixed_);
    args.groups = kChannels;
    args.bias = weights_.bias.shape;
    args.function = SOFTHALF_RELU;
    return args;
  }

  softhalf_channel_norm_args Norm() const {
    softhalf_channel_norm_args args = softhalf_channel_norm_defaults(stem_.shape);
    args.weight = args.bias = weights_.gain.shape;
    args.mean = args.variance = mean_.shape;
    return args;
  }

  softhalf_pooling_args MaxPool() const {
    softhalf_pooling_args args =
        softhalf_pooling_defaults(SOFTHALF_MAX_POOL, large_.shape, 2, softhalf_even_window(2, 0));
    args.indices = indices_.shape;
    return args;
  }
  softhalf_pooling_args GlobalPool() const {
    softhalf_pooling_args args = softhalf_pooling_defaults(
        SOFTHALF_ADAPTIVE_AVERAGE_POOL, small_.shape, 1, softhalf_even_window(1, 0));
    args.y = features_.shape;
    return args;
  }

  softhalf_dropout_args Dropout(uint64_t step) const {
    softhalf_dropout_args args = softhalf_dropout_defaults(small_.shape, kDropout);
    args.counter = {1, step, kMask, 0};
    return args;
  }

  Machine& machine_;
  const Parameters weights_ = {Array(kCount)}, gradients_ = {Array(kCount)};
  const Shaped moment1_ = Array(kCount), moment2_ = Array(kCount);
  const Shaped mean_ = Array(kChannels, SOFTHALF_FP32), variance_ = Array(kChannels, SOFTHALF_FP32);
  const Shaped statistics_ = Array(2 * kChannels, SOFTHALF_FP32);
  const Shaped classes_ = Array(kBatch, SOFTHALF_INT32);
  const Shaped losses_ = Array(kBatch, SOFTHALF_FP32), loss_ = Array(1, SOFTHALF_FP32);
  const Shaped stripes_ = Image(1, kSide), images_ = Image(1, kSide);
  const Shaped stem_ = Image(kChannels, kSide), normed_ = Image(kChannels, kSide),
               large_ = Image(kChannels, kSide);
  const Shaped pooled_ = Image(kChannels, kSide / 2), mixed_ = Image(kChannels, kSide / 2),
               small_ = Image(kChannels, kSide / 2),
               indices_ = Image(kChannels, kSide / 2, SOFTHALF_INT32);
  const Shaped features_ = Image(kChannels, 1), dfeatures_ = Image(kChannels, 1),
               logits_ = Image(kClasses, 1);
};

}  // namespace

std::unique_ptr<Trainee> NewCnn(Machine& machine) { return std::make_unique<Cnn>(machine); }
