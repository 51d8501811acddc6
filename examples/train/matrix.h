// The small tools that the model and its training share.
#ifndef SOFTHALF_EXAMPLES_TRAIN_MATRIX_H_
#define SOFTHALF_EXAMPLES_TRAIN_MATRIX_H_

#include <random>
#include <stdexcept>
#include <vector>

#include "softhalf/softhalf.hpp"

inline void Check(softhalf::Status status) {
  if (!status.ok()) throw std::runtime_error(status.message());
}

// The engine's sequence is standard, unlike that of the standard distributions.
using Random = std::mt19937_64;

// In [0, 1).
inline float Uniform(Random& random) { return static_cast<float>(random() >> 40) * 0x1p-24f; }

// Dense and row-major. Starts as zeros.
template <class T>
struct Matrix {
  Matrix(size_t row_count, size_t col_count)
      : rows(row_count), cols(col_count), values(rows * cols, T(0)) {}

  softhalf::View<T> view() { return {values.data(), rows, cols}; }
  softhalf::View<T> transposed() { return view().transposed(); }
  operator softhalf::Input() { return view(); }
  operator softhalf::Output() { return view(); }

  size_t rows, cols;
  std::vector<T> values;
};

template <class T>
struct Parameter {
  // Uniform within `spread` of `centre`.
  Parameter(size_t rows, size_t cols, float centre, float spread, Random& random)
      : weights(rows, cols), gradients(rows, cols) {
    for (T& weight : weights.values) weight = T(centre + spread * (2 * Uniform(random) - 1));
  }

  Matrix<T> weights, gradients;
};

#endif  // SOFTHALF_EXAMPLES_TRAIN_MATRIX_H_
