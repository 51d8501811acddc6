// The C++ wrappers pass on every option, and the level queries answer.
#include "softhalf/softhalf.hpp"
#include "support/harness.h"
#include "support/refusals.h"

namespace test::cpp_api_test {

using softhalf::bf16;
using softhalf::fp16;
using softhalf::View;

static_assert(!std::is_convertible_v<View<const float>, softhalf::Output>);

TEST(CppApi, GemmOnViewsAndPackedWeights) {
  softhalf::Context context(2);
  context = softhalf::Context();
  const bf16 a[] = {bf16(9), bf16(1), bf16(2), bf16(9), bf16(3), bf16(4)};
  const fp16 weights[] = {fp16(1), fp16(0), fp16(10), fp16(1)};
  const float bias[] = {100, 200};
  const auto input = View(a, 2, 3).block(0, 1, 2, 2);
  const auto b = View(weights, 2, 2).transposed();
  EXPECT_EQ(input(1, 0), bf16(3));
  softhalf::PackedWeights packed;
  ASSERT_TRUE(packed.pack(context, b).ok());

  std::vector<float> c(4, 1), from_packed = c;
  const softhalf::GemmOptions options = {View(bias, 1, 2), 2, 3};
  ASSERT_TRUE(softhalf::gemm(context, input, b, View(c.data(), 2, 2), options).ok());
  ASSERT_TRUE(softhalf::gemm(context, input, packed, View(from_packed.data(), 2, 2), options).ok());
  EXPECT_EQ(c, (std::vector<float>{105, 227, 109, 271}));
  EXPECT_EQ(from_packed, c);
  ASSERT_TRUE(softhalf::gemm_activation(context, SOFTHALF_RELU, input, b, View(c.data(), 2, 2),
                                        {View(bias, 1, 2), -10})
                  .ok());
  EXPECT_EQ(c, (std::vector<float>{90, 80, 70, 0}));
  EXPECT_EQ(softhalf::gemm(nullptr, View(a, 2, 3), b, View(c.data(), 2, 2)).code(),
            SOFTHALF_BAD_SHAPE);
}

TEST(CppApi, PackedWeightsGiveTheProductOrARefusal) {
  using namespace softhalf;
  for (const size_t side : {1, 2, 40}) {
    std::vector<bf16> values;
    while (values.size() < side * side) values.emplace_back(values.size() % 7 + 1);
    const View x(values.data(), side, side);
    PackedWeights packed;
    ASSERT_TRUE(packed.pack(nullptr, x).ok());
    std::vector<float> plain(values.size()), result;
    ASSERT_TRUE(gemm(nullptr, x, x, View(plain.data(), side, side)).ok());
    const auto y = [&] {
      result.assign(plain.size(), 0);
      return View(result.data(), side, side);
    };
    const Input& input = packed.input();
    EXPECT_TRUE(gemm(nullptr, x, input, y()).ok() && result == plain);
    EXPECT_TRUE(gemm_activation(nullptr, SOFTHALF_RELU, x, input, y()).ok() && result == plain);
    EXPECT_TRUE(gemm_activation(nullptr, SOFTHALF_RELU, x, packed, y()).ok() && result == plain);

    Input transposed = input;
    transposed.layout = softhalf_transposed(input.layout);
    for (const Status status : {gemm(nullptr, input, x, y()), gemm(nullptr, x, transposed, y()),
                                gemm(nullptr, x, x, y(), {input}), softmax(nullptr, input, y()),
                                PackedWeights().pack(nullptr, input)}) {
      EXPECT_EQ(status.code(), SOFTHALF_BAD_STRIDE);
    }
    size_t bytes = 0;
    EXPECT_TRUE(Ok(softhalf_packed_size(&input.layout, &bytes)));
    EXPECT_GT(bytes, sizeof(bf16) * values.size());
  }
}

TEST(CppApi, SoftmaxAndItsRelatives) {
  const float x[] = {1, 5, 1}, dy[] = {1, 7, 0};
  const bool visible[] = {true, false, true};
  const softhalf::SoftmaxOptions options = {View(visible, 1, 3), 2, SOFTHALF_ZERO_MASKED_ROWS};
  std::vector<float> y(3), dx(3);
  const View y_view(y.data(), 1, 3), dx_view(dx.data(), 1, 3);
  ASSERT_TRUE(softhalf::softmax(nullptr, View(x, 1, 3), y_view, options).ok());
  ASSERT_TRUE(softhalf::softmax_backward(nullptr, y_view, View(dy, 1, 3), dx_view, options).ok());
  EXPECT_EQ(dx, (std::vector<float>{0.5, 0, -0.5}));
  ASSERT_TRUE(softhalf::log_softmax(nullptr, View(x, 1, 3), y_view, options).ok());
  ASSERT_TRUE(
      softhalf::log_softmax_backward(nullptr, y_view, View(dy, 1, 3), dx_view, options).ok());
  EXPECT_TRUE(Near(dx[0], -6, 1e-5));

  const float even[] = {3, 3};
  const int64_t target = 1;
  float row_loss = 0;
  ASSERT_TRUE(softhalf::cross_entropy(nullptr, View(even, 1, 2), &target, &row_loss, nullptr,
                                      {View(dx.data(), 1, 2), 8})
                  .ok());
  EXPECT_TRUE(Near(row_loss, std::log(2), 1e-7));
  fp16 narrowed[2];
  ASSERT_TRUE(softhalf::convert(nullptr, dx.data(), narrowed, 2).ok());
  EXPECT_EQ(narrowed[1], fp16(-4));
}

TEST(Levels, CanBeCappedAndReleased) {
  const std::string best = softhalf_level();
  ASSERT_TRUE(Ok(softhalf_cap_level(softhalf_level_name(0))));
  EXPECT_STREQ(softhalf_level(), softhalf_level_name(0));
  EXPECT_EQ(softhalf_cap_level("mmx").code, SOFTHALF_BAD_VALUE);
  EXPECT_STREQ(softhalf_level(), softhalf_level_name(0));
  ASSERT_TRUE(Ok(softhalf_cap_level(nullptr)));
  EXPECT_EQ(softhalf_level(), best);
  EXPECT_EQ(softhalf_level_name(SOFTHALF_LEVEL_COUNT), nullptr);
  EXPECT_NE(softhalf_level_name(SOFTHALF_LEVEL_COUNT - 1), nullptr);
}

TEST_F(CppArguments, TheHalvesOfAFusedMatrixWorkInPlace) {
  std::vector<bf16> values;
  for (const float value : {-1.0f, 2.0f, 3.0f, 4.0f, 5.0f, -6.0f, 7.0f, 8.0f})
    values.emplace_back(value);
  const softhalf::View<bf16> fused(values.data(), 2, 4);
  const auto gate = fused.block(0, 0, 2, 2), up = fused.block(0, 2, 2, 2);
  ASSERT_TRUE(
      gated_activation_backward(nullptr, SOFTHALF_RELU, gate, up, x_.block(0, 0, 2, 2), gate, up)
          .ok());
  std::vector<double> actual;
  actual.reserve(std::size(values));
  for (const bf16 value : values) actual.push_back(static_cast<float>(value));
  EXPECT_EQ(actual, (std::vector<double>{0, 4, 0, 2, 7, 0, 5, 0}));
}

TEST_F(CppArguments, OptionsReachTheCall) {
  const auto first_row = [](const View& view) {
    return std::vector<double>(view.data(), view.data() + 4);
  };
  ASSERT_TRUE(scale(nullptr, row_, 3, row_).ok());
  ASSERT_TRUE(rms_norm(nullptr, x_, y_, {row_, row_, z_, z_, statistics_, 12}).ok());
  EXPECT_EQ(first_row(z_), std::vector<double>(4, 2));
  EXPECT_EQ(first_row(y_), std::vector<double>(4, 4.5));
  const View dweight = Matrix(1, 4), dbias = Matrix(1, 4);
  ASSERT_TRUE(rms_norm_backward(nullptr, z_, statistics_, x_, y_,
                                {row_, y_, dweight, dbias, SOFTHALF_ACCUMULATE})
                  .ok());
  EXPECT_EQ(first_row(y_), std::vector<double>(4, 4.5 + 0.5625));
  EXPECT_EQ(first_row(dweight), std::vector<double>(4, 2));
  EXPECT_EQ(first_row(dbias), std::vector<double>(4, 3));
  const int32_t indices[] = {0, 7};
  ASSERT_TRUE(embedding_backward(nullptr, z_, indices, table_, {7, SOFTHALF_ACCUMULATE}).ok());
  EXPECT_EQ(first_row(table_), std::vector<double>(4, 3));
}

}  // namespace test::cpp_api_test
