// Pieces of text as a model's input: kLength places for each, padded on the left.
#ifndef SOFTHALF_EXAMPLES_TRAIN_BATCH_H_
#define SOFTHALF_EXAMPLES_TRAIN_BATCH_H_

#include <string_view>

#include "model.h"

// As a token it embeds to zeros, and as a target it has no loss.
constexpr int32_t kPadding = -100;

struct Batch {
  // Each text has 2 to kLength + 1 bytes. Its last byte is only a target.
  explicit Batch(const std::vector<std::string_view>& texts) : size(texts.size()) {
    for (const std::string_view text : texts) {
      const size_t padding = kLength + 1 - text.size();
      for (size_t place = 0; place < kLength; ++place) {
        const bool is_text = place >= padding;
        const size_t at = is_text ? place - padding : 0;
        tokens.push_back(is_text ? static_cast<unsigned char>(text[at]) : kPadding);
        targets.push_back(is_text ? static_cast<unsigned char>(text[at + 1]) : kPadding);
        positions.push_back(static_cast<int32_t>(at));
        visible.push_back(is_text ? 1 : 0);
      }
    }
  }

  size_t size;
  std::vector<int32_t> tokens, targets, positions;
  std::vector<uint8_t> visible;
};

inline std::vector<std::string_view> RandomPieces(std::string_view text, size_t count,
                                                  Random& random) {
  std::vector<std::string_view> pieces(count);
  for (std::string_view& piece : pieces) {
    piece = text.substr(static_cast<size_t>(random() % (text.size() - kLength)), kLength + 1);
  }
  return pieces;
}

// Consecutive places, the same in every sequence of a batch.
struct Span {
  // Of activations with a row for each place of each sequence.
  template <class T>
  softhalf::View<T> operator()(Matrix<T>& x) const {
    return (*this)(x, 0, x.cols);
  }

  template <class T>
  softhalf::View<T> operator()(Matrix<T>& x, size_t col, size_t cols) const {
    const softhalf::View<T> sequences(x.values.data(), x.rows / kLength, kLength, x.cols);
    return sequences.block(first, col, count, cols);
  }

  std::vector<int32_t> operator()(const std::vector<int32_t>& all) const {
    std::vector<int32_t> some;
    for (size_t start = first; start < all.size(); start += kLength) {
      some.insert(some.end(), &all[start], &all[start] + count);
    }
    return some;
  }

  size_t first, count;
};

constexpr Span kWhole = {0, kLength};

#endif  // SOFTHALF_EXAMPLES_TRAIN_BATCH_H_
