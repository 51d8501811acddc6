// The weights of a small transformer over bytes: pre-norm blocks with rotary attention and SwiGLU.
#ifndef SOFTHALF_EXAMPLES_TRAIN_MODEL_H_
#define SOFTHALF_EXAMPLES_TRAIN_MODEL_H_

#include <cmath>

#include "matrix.h"

constexpr size_t kVocabulary = 256;
constexpr size_t kLength = 64;  // the most tokens in a sequence
constexpr size_t kLayers = 2;
constexpr size_t kWidth = 64;
constexpr size_t kHeads = 4;
constexpr size_t kHidden = 192;

// Stored as [outputs, inputs], like PyTorch's.
template <class T>
Parameter<T> Linear(size_t inputs, size_t outputs, Random& random) {
  return {outputs, inputs, 0, 1 / std::sqrt(static_cast<float>(inputs)), random};
}

template <class T>
Parameter<T> NormWeight(Random& random) {
  return {1, kWidth, 1, 0, random};
}

template <class T>
struct Layer {
  explicit Layer(Random& random)
      : attention_norm(NormWeight<T>(random)),
        qkv(Linear<T>(kWidth, 3 * kWidth, random)),
        attention_out(Linear<T>(kWidth, kWidth, random)),
        mlp_norm(NormWeight<T>(random)),
        gate_and_up(Linear<T>(kWidth, 2 * kHidden, random)),
        down(Linear<T>(kHidden, kWidth, random)) {}

  Parameter<T> attention_norm, qkv, attention_out, mlp_norm, gate_and_up, down;
};

template <class T>
struct Model {
  Model(Random random, softhalf_flags call_flags)
      : flags(call_flags),
        embedding(kVocabulary, kWidth, 0, 1, random),
        final_norm(NormWeight<T>(random)),
        head(Linear<T>(kWidth, kVocabulary, random)) {
    while (layers.size() < kLayers) layers.emplace_back(random);
    Check(softhalf::rotary_table(nullptr, rotary_table.view()));
  }

  std::vector<Parameter<T>*> parameters() {
    std::vector<Parameter<T>*> all = {&embedding, &final_norm, &head};
    for (Layer<T>& layer : layers) {
      all.insert(all.end(), {&layer.attention_norm, &layer.qkv, &layer.attention_out,
                             &layer.mlp_norm, &layer.gate_and_up, &layer.down});
    }
    return all;
  }

  softhalf_flags flags;  // of every call
  Parameter<T> embedding, final_norm, head;
  std::vector<Layer<T>> layers;
  Matrix<float> rotary_table{kLength, kWidth / kHeads};
};

#endif  // SOFTHALF_EXAMPLES_TRAIN_MODEL_H_
