// Decoding token by token from the KV cache, and the proof that it agrees with training.
#ifndef SOFTHALF_EXAMPLES_TRAIN_DECODING_H_
#define SOFTHALF_EXAMPLES_TRAIN_DECODING_H_

#include <algorithm>
#include <string>

#include "pass.h"

template <class T>
char Sample(softhalf::View<T> logits, Random& random) {
  constexpr float kTemperature = 0.7f;
  Matrix<float> odds(1, kVocabulary);
  Check(softhalf::softmax(nullptr, logits, odds, {{}, 1 / kTemperature}));
  float left = Uniform(random);
  size_t byte = 0;
  for (size_t i = 0; i < kVocabulary && left >= 0; left -= odds.values[i++]) {
    if (odds.values[i] > 0) byte = i;
  }
  return static_cast<char>(byte);
}

// Extends `text`, which has kLength / 2 bytes, to `size`.
template <class T>
std::string Generate(const softhalf_context* context, Model<T>& model, std::string text,
                     size_t size, Random random) {
  constexpr size_t kPrompt = kLength / 2;
  Pass<T> pass(context, model, 1);
  // Whenever the cache is full, it starts again with the latest bytes as the prompt.
  while (text.size() < size) {
    Batch batch({text.substr(text.size() - kPrompt) + std::string(kLength + 1 - kPrompt, ' ')});
    pass.Forward(batch, {0, kPrompt - 1});
    for (size_t place = kPrompt - 1; place < kLength && text.size() < size; ++place) {
      batch.tokens[place] = static_cast<unsigned char>(text.back());
      text += Sample(pass.Forward(batch, {place, 1}), random);
    }
  }
  return text;
}

// The log-probabilities of every byte at every place, computed `stride` places at a time.
template <class T>
Matrix<float> LogProbabilities(const softhalf_context* context, Model<T>& model, const Batch& batch,
                               size_t stride) {
  Pass<T> pass(context, model, batch.size);
  Matrix<float> result(batch.size * kLength, kVocabulary);
  for (Span span = {0, stride}; span.first < kLength; span.first += stride) {
    Check(softhalf::log_softmax(context, pass.Forward(batch, span), span(result)));
  }
  return result;
}

// The largest difference, or NaN, between the training pass on a padded batch and decoding: of the
// same batch, and of each text alone, moved to the left edge.
template <class T>
float Mismatch(const softhalf_context* context, Model<T>& model,
               const std::vector<std::string_view>& texts) {
  const Batch batch(texts);
  const Matrix<float> trained = LogProbabilities(context, model, batch, kLength);
  const Matrix<float> together = LogProbabilities(context, model, batch, 1);
  float largest = 0;
  for (size_t i = 0; i < texts.size(); ++i) {
    const size_t padding = kLength + 1 - texts[i].size();
    const Batch unpadded({std::string(texts[i]) + std::string(padding, ' ')});
    const Matrix<float> alone = LogProbabilities(context, model, unpadded, 1);
    const size_t start = (i * kLength + padding) * kVocabulary;
    for (size_t j = 0; j < (kLength - padding) * kVocabulary; ++j) {
      for (const float decoded : {together.values[start + j], alone.values[j]}) {
        const float difference = std::abs(trained.values[start + j] - decoded);
        if (std::isnan(difference) || difference > largest) largest = difference;
      }
    }
  }
  return largest;
}

#endif  // SOFTHALF_EXAMPLES_TRAIN_DECODING_H_
