// Each operation as a case, for any shape.
#ifndef SOFTHALF_BENCH_CASES_H_
#define SOFTHALF_BENCH_CASES_H_

#include "tensor_jobs.h"

namespace bench {

enum Direction { kForward, kBackward };

inline std::string SuffixOf(Direction direction) {
  return direction == kBackward ? "/backward" : "";
}

// In matrix_cases.cc.

// `form` is two letters for A and B, N or T.
Case Product(size_t batch, size_t m, size_t n, size_t k, const std::string& form,
             bool has_bias = false);
Case Softmax(size_t rows, size_t cols, bool is_log, Direction direction);
Case RowNorm(size_t rows, size_t cols, bool is_layer, Direction direction);
Case Activation(softhalf_function function, size_t rows, size_t cols, Direction direction);
Case Sums(size_t rows, size_t cols, bool of_rows);
Case Add(size_t rows, size_t cols, bool has_one_row);
Case Rotary(size_t rows, size_t heads, size_t width);
Case Embedding(size_t tokens, size_t entries, size_t width, Direction direction);
// The mask of a causal one is aligned to the last key.
Case Attention(size_t heads, size_t queries, size_t keys, size_t width, bool is_causal);
Case AdamW(size_t tensors, const Shape& shape, Storage storage);

// In tensor_cases.cc. Images are square, and `side` is that of the result.

Case Pooling(softhalf_pooling_kind kind, const Shape& shape, Storage storage, size_t kernel,
             size_t stride, Direction direction);
Case Resize(softhalf_interpolation interpolation, const Shape& shape, Storage storage, size_t side,
            bool antialias);
Case FrozenBatchNorm(const Shape& shape, Storage storage);
// With 0 groups, a batch norm.
Case ChannelNorm(const Shape& shape, Storage storage, size_t groups, Direction direction);
Case Pointwise(const std::string& name, softhalf_operator op, const std::vector<Shape>& inputs,
               const std::string& expression, softhalf::PointwiseOptions options = {});
// A case for each operator. The second operand of those that have one broadcasts to `all`.
std::vector<Case> PointwiseOperators(const Shape& all, const Shape& second);
Case Copy(const Shape& shape, const std::vector<uint32_t>& order);
constexpr softhalf_reducer kReducers[] = {SOFTHALF_SUM, SOFTHALF_VARIANCE, SOFTHALF_NORM,
                                          SOFTHALF_MAX, SOFTHALF_ARGMAX,   SOFTHALF_LOGSUMEXP};
Case Reduction(softhalf_reducer reducer, const Shape& shape, uint32_t axis);
Case CumulativeSum(const Shape& shape, uint32_t axis);
Case AxisSoftmax(const Shape& shape, uint32_t axis);
// Over axis 1, with its gradient.
Case CrossEntropy(const Shape& shape);
Case ScatterAdd(size_t count, size_t places, size_t width);
Case Dropout(const Shape& shape);
Case RandomFill(const Shape& shape, bool is_normal);

// In convolution_cases.cc.

// Square, and padded to keep its size at stride 1. A flat one has a single spatial axis.
struct Layer {
  std::string Name() const {
    return std::to_string(inputs) + "to" + std::to_string(outputs) + "/" + std::to_string(side) +
           "/k" + std::to_string(kernel) + "s" + std::to_string(stride);
  }
  Shape Image(size_t channels, size_t size) const {
    return is_flat ? Shape{samples, channels, size} : Shape{samples, channels, size, size};
  }
  Shape X() const { return Image(inputs, side); }
  Shape Y() const { return Image(outputs, (side + stride - 1) / stride); }
  Shape Weights() const {
    Shape shape = Image(inputs / groups, kernel);
    shape[0] = outputs;
    return shape;
  }
  double Flops() const {
    const size_t pixels = CountOf(Dense(Y())) / outputs;
    return 2.0 * static_cast<double>(pixels * CountOf(Dense(Weights())));
  }
  softhalf::ConvolutionOptions Options() const {
    return {softhalf::window(stride, kernel / 2), groups};
  }
  // PyTorch's stride, padding, dilation and groups.
  std::string Settings() const {
    return std::to_string(stride) + ", " + std::to_string(kernel / 2) + ", 1, " +
           std::to_string(groups);
  }

  size_t inputs, outputs, side, kernel, stride;
  size_t groups = 1;
  bool is_flat = false;
  size_t samples = 1;
};

// With its channels last, the weights are packed.
Case Convolution(const Layer& layer, Storage storage);
Case ConvolutionGradient(const Layer& layer, Storage storage, bool of_input);
// The transpose of a layer with an even kernel, which doubles the side.
Case TransposedConvolution(const Layer& layer, Storage storage);

}  // namespace bench

#endif  // SOFTHALF_BENCH_CASES_H_
