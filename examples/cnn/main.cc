// Trains a small convolutional network in bf16 to tell four kinds of stripes apart, once with its
// channels first and once with them last. Both runs end with the same weights, on every machine.
//
// It needs no heap, and so also runs on a microcontroller.
#include <cstdio>
#include <cstdlib>

#include "softhalf/softhalf.hpp"

namespace {

using namespace softhalf;

constexpr size_t kBatch = 8, kSide = 8, kHalf = kSide / 2, kChannels = 8, kClasses = 4, kSteps = 40;
constexpr size_t kLarge = kBatch * kChannels * kSide * kSide, kSmall = kLarge / 4;
constexpr float kDropout = 0.1f;

enum Stream : uint64_t { kWeights, kNoise, kMask };

alignas(64) char workspace[8192];
softhalf_context context;

void Check(Status status) {
  if (status.ok()) return;
  std::printf("%s\n", status.message());
  std::exit(1);
}

// All weights lie in one array, so that one call steps them all.
struct Parameters {
  TensorView<bf16> Stem() { return {values, {kChannels, 1, 3, 3}}; }
  TensorView<bf16> Depthwise() { return {values + 9 * kChannels, {kChannels, 1, 3, 3}}; }
  TensorView<bf16> Head() { return {values + 18 * kChannels, {kClasses, kChannels, 1, 1}}; }
  TensorView<bf16> Gain() { return {values + kFilters, {kChannels}}; }
  TensorView<bf16> Shift() { return {values + kFilters + kChannels, {kChannels}}; }
  TensorView<bf16> Bias() { return {values + kFilters + 2 * kChannels, {kChannels}}; }

  static constexpr size_t kFilters = (18 + kClasses) * kChannels, kCount = kFilters + 3 * kChannels;
  bf16 values[kCount];
};

class Network {
 public:
  void Start(bool channels_last) {
    channels_last_ = channels_last;
    for (Parameters* cleared : {&weights_, &moments_[0], &moments_[1]})
      Check(copy(&context, scalar(0), TensorView(cleared->values, {Parameters::kCount})));
    Check(fill_normal(&context, TensorView(weights_.values, {Parameters::kFilters}),
                      {1, 0, kWeights, 0}, 0, 0.4f));
    Check(copy(&context, scalar(0), TensorView(mean_, {kChannels})));
    Check(copy(&context, scalar(1), TensorView(variance_, {kChannels})));
    Check(copy(&context, scalar(1), weights_.Gain()));
  }

  // Stripes across, down and along either diagonal, under noise.
  void DrawBatch(uint64_t step) {
    const TensorView<bf16> images = Image(images_, 1, kSide);
    Check(fill_uniform(&context, images, {1, step, kNoise, 0}, -1, 1));
    for (size_t n = 0; n < kBatch; ++n) {
      classes_[n] = static_cast<int32_t>(n % kClasses);
      for (size_t i = 0; i < kSide * kSide; ++i) {
        const size_t y = i / kSide, x = i % kSide, along[] = {y, x, x + y, x + kSide - y};
        if ((along[n % kClasses] + n / kClasses + step) % 4 < 2) images(n, 0, y, x) += bf16(1.5f);
      }
    }
  }

  // Returns the loss.
  float Forward(uint64_t step, bool trains) {
    Check(convolution(&context, Image(images_, 1, kSide), weights_.Stem(), Large(stem_),
                      {window(1, 1)}));
    const TensorView mean(mean_, {kChannels}), variance(variance_, {kChannels});
    Check(trains ? batch_norm_training(&context, Large(stem_), {mean, variance}, Large(normed_),
                                       Norm())
                 : batch_norm(&context, Large(stem_), {mean, variance}, Large(normed_), Norm()));
    Check(pointwise(&context, SOFTHALF_ACTIVATE, {Large(normed_)}, Large(large_),
                    {1, SOFTHALF_HARDSWISH}));
    Check(pooling(&context, SOFTHALF_MAX_POOL, Large(large_), Small(pooled_), Pool()));
    Check(convolution(&context, Small(pooled_), weights_.Depthwise(), Small(mixed_), Depthwise()));
    Check(dropout(&context, Small(mixed_), trains ? kDropout : 0, {1, step, kMask, 0},
                  Small(small_)));
    Check(pooling(&context, SOFTHALF_ADAPTIVE_AVERAGE_POOL, Small(small_),
                  Image(features_, kChannels, 1)));
    Check(convolution(&context, Image(features_, kChannels, 1), weights_.Head(),
                      Image(logits_, kClasses, 1)));
    float losses[kBatch], loss = 0;
    Check(axis_cross_entropy(&context, Image(logits_, kClasses, 1), 1, classes_, losses, &loss,
                             {Image(dlogits_, kClasses, 1)}));
    return loss;
  }

  void Backward(uint64_t step) {
    const TensorView<bf16> dfeatures = Image(dfeatures_, kChannels, 1);
    Check(convolution_backward(&context, Image(features_, kChannels, 1), weights_.Head(),
                               Image(dlogits_, kClasses, 1), {dfeatures, gradients_.Head()}));
    Check(pooling_backward(&context, SOFTHALF_ADAPTIVE_AVERAGE_POOL, dfeatures, Small(small_)));
    Check(dropout(&context, Small(small_), kDropout, {1, step, kMask, 0}, Small(small_)));
    // ReLU's slope can be read from its output. That is then free to hold the next gradient.
    Check(pointwise(&context, SOFTHALF_ACTIVATE_BACKWARD, {Small(mixed_), Small(small_)},
                    Small(small_), {1, SOFTHALF_RELU}));
    Check(convolution_backward(&context, Small(pooled_), weights_.Depthwise(), Small(small_),
                               {Small(mixed_), gradients_.Depthwise(), gradients_.Bias()},
                               Depthwise()));
    Check(pooling_backward(&context, SOFTHALF_MAX_POOL, Small(mixed_), Large(large_), Pool()));
    Check(pointwise(&context, SOFTHALF_ACTIVATE_BACKWARD, {Large(normed_), Large(large_)},
                    Large(large_), {1, SOFTHALF_HARDSWISH}));
    Check(batch_norm_backward(&context, Large(stem_), Large(large_),
                              {Large(large_), gradients_.Gain(), gradients_.Shift()}, Norm()));
    Check(convolution_backward(&context, Image(images_, 1, kSide), weights_.Stem(), Large(large_),
                               {{}, gradients_.Stem()}, {window(1, 1)}));
  }

  void Step(uint64_t step) {
    softhalf_optimizer_args args =
        softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, Parameters::kCount);
    args.learning_rate = 0.03;
    args.step = step;
    Check(softhalf_optimizer_step(&context, &args, weights_.values, gradients_.values,
                                  moments_[0].values, moments_[1].values, nullptr));
  }

  int CountRight() {
    int32_t answers[kBatch];
    Check(reduce(&context, SOFTHALF_ARGMAX, TensorView(logits_, {kBatch, kClasses}), {1},
                 TensorView(answers, {kBatch})));
    int right = 0;
    for (size_t n = 0; n < kBatch; ++n) right += answers[n] == classes_[n] ? 1 : 0;
    return right;
  }

  // FNV-1a.
  unsigned long Digest() const {
    uint32_t digest = 2166136261;
    for (const bf16 weight : weights_.values) digest = (digest ^ weight.bits()) * 16777619;
    return digest;
  }

 private:
  template <class T>
  TensorView<T> Image(T* data, size_t channels, size_t side) const {
    return channels_last_ ? TensorView<T>::channels_last(data, {kBatch, channels, side, side})
                          : TensorView<T>(data, {kBatch, channels, side, side});
  }
  TensorView<bf16> Large(bf16* data) const { return Image(data, kChannels, kSide); }
  TensorView<bf16> Small(bf16* data) const { return Image(data, kChannels, kHalf); }

  ChannelNormOptions Norm() { return {weights_.Gain(), weights_.Shift(), statistics_}; }
  ConvolutionOptions Depthwise() {
    return {window(1, 1), kChannels, weights_.Bias(), SOFTHALF_RELU};
  }
  PoolingOptions Pool() {
    PoolingOptions options(2);
    options.indices = Image(indices_, kChannels, kHalf);
    return options;
  }

  bool channels_last_;
  Parameters weights_, gradients_, moments_[2];
  float mean_[kChannels], variance_[kChannels], statistics_[2 * kChannels];
  int32_t classes_[kBatch], indices_[kSmall];
  bf16 images_[kBatch * kSide * kSide], stem_[kLarge], normed_[kLarge], pooled_[kSmall],
      mixed_[kSmall];
  bf16 features_[kBatch * kChannels], dfeatures_[kBatch * kChannels];
  bf16 logits_[kBatch * kClasses], dlogits_[kBatch * kClasses];
  bf16 large_[kLarge],
      small_[kSmall];  // what the backward pass does not need, and then its gradients
};

Network network;

}  // namespace

int main() {
  context = softhalf_context_defaults();
  context.workspace = workspace;
  context.workspace_bytes = sizeof workspace;
  for (const bool channels_last : {false, true}) {
    network.Start(channels_last);
    float loss = 0;
    for (uint64_t step = 1; step <= kSteps; ++step) {
      network.DrawBatch(step);
      loss = network.Forward(step, true);
      network.Backward(step);
      network.Step(step);
    }
    int right = 0;
    for (uint64_t step = kSteps + 1; step <= kSteps + 4; ++step) {
      network.DrawBatch(step);
      network.Forward(step, false);
      right += network.CountRight();
    }
    std::printf("channels %s: loss %d/1000, %d of %d new images right, digest %08lx\n",
                channels_last ? "last" : "first", static_cast<int>(loss * 1000), right,
                static_cast<int>(4 * kBatch), network.Digest());
  }
  return 0;
}
