#include "ops/attention/scores.h"

#include "loops/random_words.h"
#include "ops/activation/functions.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

void CapSoftly(const Head& head, Panel dots, size_t rows, size_t cols, float* slopes) {
  const Floats scale = Splat(head.scale), cap = Splat(head.options->soft_cap);
  const Floats inverse = Splat(1 / head.options->soft_cap);
  for (size_t row = 0; row < rows; ++row) {
    for (size_t j = 0; j < cols; j += kLanes) {
      const Floats x = (scale * LoadFloats(dots.Row(row) + j)) * inverse, a = TailStart(x);
      const Point tanh =
          Tanh(x, a, LogisticTail(Exp<kIsWatched>(Exponent(SOFTHALF_TANH, a), SPEC_LIFT)));
      StoreFloats(cap * tanh.value, dots.Row(row) + j);
      if (slopes != nullptr) StoreFloats(tanh.slope, slopes + row * cols + j);
    }
  }
}

void DropKeys(const Head& head, size_t query, Range keys, float* values) {
  Generator generator(head.options->counter);
  for (size_t j = 0; j < Count(keys); j += kLanes) {
    float words[kLanes];
    generator.Fill(head.ScoreIndex(query, keys.begin + j), 1, kLanes, words);
    StoreFloats(Dropped(LoadFloats(values + j), LoadFloats(words), head.options->drop_threshold),
                values + j);
  }
}

void DropRows(const Head& head, size_t first_query, Range keys, Panel values) {
  Generator generator(head.options->counter);
  const uint32_t threshold = head.options->drop_threshold;
  for (size_t row = 0; row < Count(keys); ++row) {
    float words[kPanelWidth];
    generator.Fill(head.ScoreIndex(first_query, keys.begin + row), head.keys, kPanelWidth, words);
    for (size_t j = 0; j < kPanelWidth; j += kLanes)
      StoreFloats(Dropped(LoadFloats(values.Row(row) + j), LoadFloats(words + j), threshold),
                  values.Row(row) + j);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL::attention
