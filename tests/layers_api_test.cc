// The C++ functions of layers.hpp, and through them the argument rules.
#include "softhalf/softhalf.hpp"
#include "support/layers.h"

namespace test {
namespace {

using softhalf::bf16;
using View = softhalf::View<float>;

// Matrices of ones, each in memory of its own.
class Layers : public testing::Test {
 protected:
  View Matrix(size_t rows, size_t cols) {
    memory_.emplace_back(rows * cols, 1.0f);
    return {memory_.back().data(), rows, cols};
  }

  testing::AssertionResult Refused(softhalf::Status status, softhalf_code code,
                                   const std::string& name) const {
    for (const std::vector<float>& values : memory_) {
      if (values != std::vector<float>(values.size(), 1))
        return testing::AssertionFailure() << "wrote";
    }
    const std::string message = status.message();
    if (status.code() == code && message.rfind(name + ": ", 0) == 0)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "status " << status.code() << ", " << message;
  }

  std::vector<std::vector<float>> memory_;
  const View x_ = Matrix(2, 4), y_ = Matrix(2, 4), z_ = Matrix(2, 4);
  const View row_ = Matrix(1, 4), odd_ = Matrix(2, 3), table_ = Matrix(3, 4);
  float* const statistics_ = Matrix(2, SOFTHALF_NORM_STATISTICS).data();
};

TEST_F(Layers, ElementwiseRefusesBadArguments) {
  EXPECT_TRUE(Refused(add(nullptr, x_, odd_, y_), SOFTHALF_BAD_SHAPE, "b"));
  EXPECT_TRUE(Refused(multiply(nullptr, x_, row_, odd_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(add(nullptr, x_, y_.block(0, 0, 1, 4), y_), SOFTHALF_OVERLAP, "y"));
  EXPECT_TRUE(Refused(add(nullptr, x_, z_, y_, SOFTHALF_ACCUMULATE), SOFTHALF_BAD_VALUE, "flags"));
  EXPECT_TRUE(Refused(add(nullptr, x_.transposed(), z_, y_), SOFTHALF_BAD_STRIDE, "a"));
  EXPECT_TRUE(Refused(scale(nullptr, x_, INFINITY, y_), SOFTHALF_BAD_VALUE, "scale"));
  EXPECT_TRUE(Refused(scale(nullptr, View(nullptr, 2, 4), 2, y_), SOFTHALF_NULL_POINTER, "x"));
  EXPECT_TRUE(Refused(row_sums(nullptr, x_, row_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(column_sums(nullptr, x_, y_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(column_sums(nullptr, row_, row_), SOFTHALF_OVERLAP, "y"));
  EXPECT_TRUE(Refused(softhalf_add(nullptr, nullptr, x_.data(), z_.data(), y_.data()),
                      SOFTHALF_NULL_POINTER, "args"));
}

TEST_F(Layers, NormsRefuseBadArguments) {
  const auto forward = [&](auto field, auto value) {
    softhalf::NormOptions options;
    options.*field = value;
    return layer_norm(nullptr, x_, y_, options);
  };
  using Options = softhalf::NormOptions;
  EXPECT_TRUE(Refused(forward(&Options::epsilon, -1.0f), SOFTHALF_BAD_VALUE, "epsilon"));
  EXPECT_TRUE(Refused(forward(&Options::epsilon, NAN), SOFTHALF_BAD_VALUE, "epsilon"));
  EXPECT_TRUE(Refused(forward(&Options::weight, z_), SOFTHALF_BAD_SHAPE, "weight"));
  EXPECT_TRUE(Refused(forward(&Options::bias, odd_), SOFTHALF_BAD_SHAPE, "bias"));
  EXPECT_TRUE(Refused(forward(&Options::residual, z_), SOFTHALF_BAD_DTYPE, "sum"));
  EXPECT_TRUE(Refused(forward(&Options::statistics, x_.data()), SOFTHALF_OVERLAP, "statistics"));
  EXPECT_TRUE(Refused(rms_norm(nullptr, x_, y_, {{}, {}, z_, y_}), SOFTHALF_OVERLAP, "sum"));
  EXPECT_TRUE(Refused(rms_norm_backward(nullptr, x_, nullptr, z_, y_), SOFTHALF_NULL_POINTER,
                      "statistics"));
  EXPECT_TRUE(
      Refused(rms_norm_backward(nullptr, x_, statistics_, odd_, y_), SOFTHALF_BAD_SHAPE, "dy"));
  EXPECT_TRUE(Refused(layer_norm_backward(nullptr, x_, statistics_, z_, y_, {row_, {}, row_}),
                      SOFTHALF_OVERLAP, "dweight"));
}

TEST_F(Layers, ActivationsRefuseBadArguments) {
  EXPECT_TRUE(Refused(activation(nullptr, 0, x_, y_), SOFTHALF_BAD_VALUE, "function"));
  EXPECT_TRUE(Refused(activation_backward(nullptr, SOFTHALF_TANH + 1, x_, z_, y_),
                      SOFTHALF_BAD_VALUE, "function"));
  EXPECT_TRUE(
      Refused(gated_activation(nullptr, SOFTHALF_SILU, x_, row_, y_), SOFTHALF_BAD_SHAPE, "up"));
  EXPECT_TRUE(Refused(gated_activation_backward(nullptr, SOFTHALF_SILU, x_, z_, z_, y_, {}),
                      SOFTHALF_BAD_DTYPE, "dup"));
}

TEST_F(Layers, RotaryRefusesBadArguments) {
  const int32_t negative[] = {0, -1};
  const int64_t last[] = {0, 2}, huge[] = {0, int64_t{1} << 32};
  const double frequencies[] = {1, NAN};
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {negative}), SOFTHALF_BAD_VALUE, "positions"));
  EXPECT_TRUE(Refused(rotary(nullptr, x_, table_, y_, {huge}), SOFTHALF_BAD_VALUE, "positions"));
  EXPECT_TRUE(Refused(rotary(nullptr, x_, table_, y_, {last, 1}), SOFTHALF_BAD_VALUE, "positions"));
  EXPECT_TRUE(Refused(rotary(nullptr, x_, table_, y_, {{}, 2}), SOFTHALF_BAD_SHAPE, "table"));
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {last, SIZE_MAX}), SOFTHALF_BAD_SHAPE, "table"));
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {{}, 0, 2}), SOFTHALF_BAD_SHAPE, "head_width"));
  EXPECT_TRUE(
      Refused(rotary(nullptr, x_, table_, y_, {{}, 0, 4, 2}), SOFTHALF_BAD_VALUE, "pairing"));
  EXPECT_TRUE(Refused(rotary_backward(nullptr, x_, odd_, y_), SOFTHALF_BAD_SHAPE, "table"));
  EXPECT_TRUE(Refused(rotary_table(nullptr, table_, {0.5}), SOFTHALF_BAD_VALUE, "base"));
  EXPECT_TRUE(
      Refused(rotary_table(nullptr, table_, {1, frequencies}), SOFTHALF_BAD_VALUE, "frequencies"));
  EXPECT_TRUE(Refused(rotary_table(nullptr, table_, {1, nullptr, UINT32_MAX}), SOFTHALF_BAD_VALUE,
                      "first_position"));
}

TEST_F(Layers, EmbeddingRefusesBadArguments) {
  for (const int64_t bad : {int64_t{-1}, int64_t{3}, int64_t{1} << 32}) {
    const int64_t indices[] = {-100, bad};
    EXPECT_TRUE(Refused(embedding(nullptr, table_, indices, y_), SOFTHALF_BAD_VALUE, "indices"));
    EXPECT_TRUE(
        Refused(embedding_backward(nullptr, y_, indices, table_), SOFTHALF_BAD_VALUE, "indices"));
  }
  const int32_t indices[] = {0, 1};
  EXPECT_TRUE(Refused(embedding(nullptr, table_, indices, odd_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(embedding(nullptr, x_, indices, x_), SOFTHALF_OVERLAP, "y"));
  EXPECT_TRUE(Refused(embedding(nullptr, table_, x_.data(), y_), SOFTHALF_BAD_DTYPE, "indices"));
}

TEST_F(Layers, EmptyTensorsNeedNoBuffers) {
  const View none(nullptr, 0, 4);
  EXPECT_TRUE(add(nullptr, none, row_, none).ok());
  EXPECT_TRUE(scale(nullptr, none, 2, none).ok());
  EXPECT_TRUE(rms_norm(nullptr, none, none).ok());
  EXPECT_TRUE(activation(nullptr, SOFTHALF_GELU, none, none).ok());
  EXPECT_TRUE(activation_backward(nullptr, SOFTHALF_GELU, none, none, none).ok());
  EXPECT_TRUE(rotary_table(nullptr, none).ok());
  EXPECT_TRUE(rotary(nullptr, none, table_, none).ok());
}

TEST_F(Layers, TheHalvesOfAFusedMatrixWorkInPlace) {
  std::vector<bf16> values;
  for (const float value : {-1.0f, 2.0f, 3.0f, 4.0f, 5.0f, -6.0f, 7.0f, 8.0f})
    values.emplace_back(value);
  const softhalf::View<bf16> fused(values.data(), 2, 4);
  const auto gate = fused.block(0, 0, 2, 2), up = fused.block(0, 2, 2, 2);
  ASSERT_TRUE(
      gated_activation_backward(nullptr, SOFTHALF_RELU, gate, up, x_.block(0, 0, 2, 2), gate, up)
          .ok());
  Vector actual;
  for (const bf16 value : values) actual.push_back(static_cast<float>(value));
  EXPECT_EQ(actual, (Vector{0, 4, 0, 2, 7, 0, 5, 0}));
}

TEST_F(Layers, OptionsReachTheCall) {
  const auto first_row = [](const View& view) { return Vector(view.data(), view.data() + 4); };
  ASSERT_TRUE(scale(nullptr, row_, 3, row_).ok());
  ASSERT_TRUE(rms_norm(nullptr, x_, y_, {row_, row_, z_, z_, statistics_, 12}).ok());
  EXPECT_EQ(first_row(z_), Vector(4, 2));
  EXPECT_EQ(first_row(y_), Vector(4, 4.5));
  const View dweight = Matrix(1, 4), dbias = Matrix(1, 4);
  ASSERT_TRUE(rms_norm_backward(nullptr, z_, statistics_, x_, y_,
                                {row_, y_, dweight, dbias, SOFTHALF_ACCUMULATE})
                  .ok());
  EXPECT_EQ(first_row(y_), Vector(4, 4.5 + 0.5625));
  EXPECT_EQ(first_row(dweight), Vector(4, 2));
  EXPECT_EQ(first_row(dbias), Vector(4, 3));
  const int32_t indices[] = {0, 7};
  ASSERT_TRUE(embedding_backward(nullptr, z_, indices, table_, {7, SOFTHALF_ACCUMULATE}).ok());
  EXPECT_EQ(first_row(table_), Vector(4, 3));
}

}  // namespace
}  // namespace test
