// Predicts a byte from those before it: their embeddings, side by side, go through two hidden
// layers with ReLU.
#ifndef SOFTHALF_EXAMPLES_TRAIN_MODEL_H_
#define SOFTHALF_EXAMPLES_TRAIN_MODEL_H_

#include <algorithm>
#include <cmath>
#include <string_view>

#include "matrix.h"

constexpr size_t kVocabulary = 256;
constexpr size_t kWindow = 12;
constexpr size_t kBatch = 64;

template <class T>
class Model {
 public:
  Model(const softhalf_context* context, Random& random)
      : context_(context), embedding_(kVocabulary, kEmbedding, 0, 1, random) {
    layers_.emplace_back(kWindow * kEmbedding, kHidden, random);
    layers_.emplace_back(kHidden, kHidden, random);
    layers_.emplace_back(kHidden, kVocabulary, random);
  }

  std::vector<Parameter<T>*> parameters() {
    std::vector<Parameter<T>*> all = {&embedding_};
    for (Layer& layer : layers_) all.insert(all.end(), {&layer.weight, &layer.bias});
    return all;
  }

  // The logits of the byte after the first kWindow of each of kBatch texts.
  Matrix<T>& Forward(const std::vector<std::string_view>& texts) {
    std::fill(one_hot_.values.begin(), one_hot_.values.end(), T(0));
    for (size_t i = 0; i < texts.size() * kWindow; ++i) {
      const auto byte = static_cast<unsigned char>(texts[i / kWindow][i % kWindow]);
      one_hot_.view()(i, byte) = T(1);
      std::copy_n(&embedding_.weights.view()(byte, 0), kEmbedding, &input_.values[i * kEmbedding]);
    }
    Matrix<T>* input = &input_;
    for (Layer& layer : layers_) {
      softhalf::GemmOptions options = {layer.bias.weights, 1, 0, kFlush};
      Check(softhalf::gemm(context_, *input, layer.weight.weights, layer.output, options));
      if (&layer != &layers_.back()) KeepWherePositive(layer.output, layer.output);
      input = &layer.output;
    }
    return *input;
  }

  // Each text has one more byte, the target. Keeps the gradient of the loss times `loss_scale`.
  float Loss(const std::vector<std::string_view>& texts, float loss_scale) {
    std::vector<int32_t> targets;
    for (const std::string_view text : texts)
      targets.push_back(static_cast<unsigned char>(text[kWindow]));
    softhalf::CrossEntropyOptions options = {layers_.back().output_gradient, loss_scale};
    options.flags = kFlush;
    float row_losses[kBatch];
    float loss = 0;
    Check(softhalf::cross_entropy(context_, Forward(texts), targets.data(), row_losses, &loss,
                                  options));
    return loss;
  }

  // Follows Loss.
  void Backward() {
    Matrix<T> ones(1, kBatch);
    std::fill(ones.values.begin(), ones.values.end(), T(1));
    for (size_t i = layers_.size(); i-- > 0;) {
      Layer& layer = layers_[i];
      Matrix<T>& input = i > 0 ? layers_[i - 1].output : input_;
      Matrix<T>& input_gradient = i > 0 ? layers_[i - 1].output_gradient : input_gradient_;
      Multiply(input.transposed(), layer.output_gradient, layer.weight.gradients);
      Multiply(ones, layer.output_gradient, layer.bias.gradients);
      Multiply(layer.output_gradient, layer.weight.weights.transposed(), input_gradient);
      if (i > 0) KeepWherePositive(input, input_gradient);
    }
    const softhalf::View<T> per_byte(input_gradient_.values.data(), kBatch * kWindow, kEmbedding);
    Multiply(one_hot_.transposed(), per_byte, embedding_.gradients);
  }

 private:
  static constexpr size_t kEmbedding = 16;
  static constexpr size_t kHidden = 256;

  struct Layer {
    Layer(size_t inputs, size_t outputs, Random& random)
        : weight(inputs, outputs, 0, std::sqrt(3.0f / static_cast<float>(inputs)), random),
          bias(1, outputs, 0, 0, random),
          output(kBatch, outputs),
          output_gradient(kBatch, outputs) {}

    Parameter<T> weight, bias;
    Matrix<T> output, output_gradient;
  };

  void Multiply(const softhalf::Input& a, const softhalf::Input& b, const softhalf::Output& c) {
    Check(softhalf::gemm(context_, a, b, c, {{}, 1, 0, kFlush}));
  }

  // ReLU, and its backward pass.
  static void KeepWherePositive(const Matrix<T>& gate, Matrix<T>& x) {
    constexpr T kZero(0);
    for (size_t i = 0; i < x.values.size(); ++i)
      x.values[i] = gate.values[i] <= kZero ? kZero : x.values[i];
  }

  const softhalf_context* context_;
  Parameter<T> embedding_;
  std::vector<Layer> layers_;
  Matrix<T> one_hot_{kBatch * kWindow, kVocabulary};
  Matrix<T> input_{kBatch, kWindow* kEmbedding};
  Matrix<T> input_gradient_{kBatch, kWindow* kEmbedding};
};

#endif  // SOFTHALF_EXAMPLES_TRAIN_MODEL_H_
