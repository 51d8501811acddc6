// The C++ API's views, owners and wrappers for training.
#include "softhalf/softhalf.hpp"
#include "support/harness.h"

namespace test::cpp_types_test {

using softhalf::bf16;
using softhalf::fp16;
using softhalf::Heads;
using softhalf::OwnedTensor;
using softhalf::TensorView;
using softhalf::View;

template <template <class> class Any>
constexpr bool kOnlyGainsConst = std::is_convertible_v<Any<bf16>, Any<const bf16>> &&
                                 !std::is_convertible_v<Any<const bf16>, Any<bf16>> &&
                                 !std::is_convertible_v<Any<bf16>, Any<const fp16>>;
static_assert(kOnlyGainsConst<View> && kOnlyGainsConst<Heads> && kOnlyGainsConst<TensorView>);
static_assert(!std::is_convertible_v<TensorView<const float>, softhalf::Output>);
static_assert(!std::is_copy_constructible_v<OwnedTensor<float>>);
static_assert(!std::is_copy_constructible_v<softhalf::PackedWeights>);

TEST(CppTypes, ADefaultViewIsAnAbsentOperand) {
  const float two = 2;
  float y = 0;
  const View x(&two, 1, 1);
  ASSERT_TRUE(gemm(nullptr, x, x, View(&y, 1, 1), {View<const bf16>()}).ok());
  ASSERT_TRUE(gemm(nullptr, x, x, View(&y, 1, 1), {TensorView<bf16>(), 1, 1}).ok());
  EXPECT_EQ(y, 8);
  EXPECT_FALSE(gemm(nullptr, x, View<bf16>(), View(&y, 1, 1)).ok());
}

TEST(CppTypes, RawBitsHaveTheFormatThatIsNamed) {
  uint16_t bits[] = {0, 0x4400};
  float y = 0;
  for (const auto& [dtype, value] : {std::pair{SOFTHALF_BF16, 512}, {SOFTHALF_FP16, 4}}) {
    const View<const uint16_t> x = View(dtype, bits, 1, 2).transposed().block(1, 0, 1, 1);
    ASSERT_TRUE(gemm(nullptr, x, x, View(&y, 1, 1)).ok());
    EXPECT_EQ(y, value * value);
    ASSERT_TRUE(
        copy(nullptr, TensorView(dtype, bits, {2}).slice(0, 1, 1), TensorView(&y, {1})).ok());
    EXPECT_EQ(y, value);
    EXPECT_EQ(Heads(x, 1).rows(0, 1).layout().dtype, dtype);
  }
  ASSERT_TRUE(copy(nullptr, TensorView(&bits[1], {1}), TensorView(&y, {1})).ok());
  EXPECT_EQ(y, 0x4400);
  const View too_wide(SOFTHALF_FP32, bits, 1, 1);
  EXPECT_EQ(scale(nullptr, too_wide, 1, View(&y, 1, 1)).code(), SOFTHALF_BAD_DTYPE);
}

#if defined(__ARM_FP16_FORMAT_IEEE) || (defined(__FLT16_MANT_DIG__) && defined(__SSE2__))
TEST(CppTypes, TheCompilersHalfIsFp16) {
#ifdef __SSE2__
  __extension__ _Float16 x = 3;
#else
  __fp16 x = 3;
#endif
  ASSERT_TRUE(scale(nullptr, View(&x, 1, 1), 1.5f, View(&x, 1, 1)).ok());
  EXPECT_EQ(static_cast<float>(x), 4.5f);
}
#endif

TEST(CppTypes, WeightsServePlainAndThenPacked) {
  float b[] = {1, 2, 3, 4};
  const float a[] = {1, 10};
  softhalf::GemmWeights weights(View(b, 2, 2).transposed());
  for (int packings = 0; packings < 3; ++packings) {
    EXPECT_EQ(weights.is_packed(), packings > 0);
    std::vector<float> c(2);
    ASSERT_TRUE(gemm(nullptr, View(a, 1, 2), weights, View(c.data(), 1, 2)).ok());
    EXPECT_EQ(c, (std::vector<float>{21, 43}));
    ASSERT_TRUE(weights.pack(nullptr).ok());
    b[0] = 0;
  }
}

TEST(CppTypes, AnOwnedTensorServesAsMatricesAndAsImages) {
  OwnedTensor<float> first({2, 3}), row({3});
  EXPECT_EQ(first(1, 2), 0);
  first(1, 2) = row(2) = 5;
  const OwnedTensor<float> x = std::move(first);
  ASSERT_TRUE(add(nullptr, x, row, x).ok());
  EXPECT_EQ(std::vector(x.data(), x.data() + 6), (std::vector<float>{0, 0, 5, 0, 0, 10}));
  EXPECT_EQ(x.permuted({1, 0}).matrix()(2, 1), 10);

  const auto image = OwnedTensor<fp16>::channels_last({1, 2, 5, 7});
  ASSERT_TRUE(copy(nullptr, softhalf::scalar(3), image).ok());
  const OwnedTensor<float> filtered(convolution_output(image, image.slice(3, 0, 2)));
  ASSERT_TRUE(convolution(nullptr, image, image.slice(3, 0, 2), filtered).ok());
  EXPECT_EQ(filtered(0, 0, 0, 5), 180);
  const OwnedTensor<bf16> pooled(pooling_output(image, 2));
  ASSERT_TRUE(pooling(nullptr, SOFTHALF_MAX_POOL, image, pooled, 2).ok());
  EXPECT_EQ(pooled(0, 1, 1, 2), bf16(3));
  EXPECT_EQ(scale(nullptr, image, 1, image).code(), SOFTHALF_BAD_STRIDE);
}

TEST(CppTypes, AnOwnedTensorBeyondTheAddressSpaceIsRefused) {
  const OwnedTensor<float> x({SIZE_MAX / 2 + 2, 2});
  EXPECT_EQ(x.data(), nullptr);
  EXPECT_FALSE(copy(nullptr, softhalf::scalar(1), x).ok());
}

TEST(CppTypes, AContextBorrowsTheCallersMemory) {
  char memory[100];
  softhalf::Context context;
  for (const size_t threads : {1, 2}) {
    context = threads == 1 ? softhalf::Context(memory, 100) : softhalf::Context(2, memory, 100);
    EXPECT_EQ(static_cast<const softhalf_context*>(context)->workspace, memory);
    EXPECT_EQ(context.workspace_bytes(), 100U);
    EXPECT_EQ(context.threads(), threads);
  }
}

TEST(CppTypes, AScaledStepUsesTheScaleFromBeforeItGrows) {
  softhalf::DynamicLossScale scaler;
  scaler.scale = 8;
  scaler.growth_interval = 1;
  bf16 weights[] = {bf16(1), bf16(1)};
  float master[] = {1, 1};
  const fp16 gradients[] = {fp16(24), fp16(32)};
  double squares = 0;
  ASSERT_TRUE(sum_squares(nullptr, gradients, 2, &squares).ok());
  softhalf::ScaledStep step;
  EXPECT_EQ(scaler.update(squares, &step, -1).code(), SOFTHALF_BAD_VALUE);
  ASSERT_TRUE(scaler.update(squares, &step).ok());
  EXPECT_EQ(step.verdict, SOFTHALF_SCALER_STEP);
  EXPECT_EQ(scaler.scale, 16);

  softhalf::OptimizerOptions options(SOFTHALF_SGD);
  options.learning_rate = 0.125;
  options.update = SOFTHALF_UPDATE_MASTER;
  options.gradient_scale = step.gradient_scale;
  softhalf::OptimizerState<float> state;
  state.master = master;
  ASSERT_TRUE(optimizer_step(nullptr, weights, gradients, 2, state, options).ok());
  EXPECT_EQ(master[0], 0.625f);
  EXPECT_EQ(weights[1], bf16(0.5));

  ASSERT_TRUE(scaler.update(HUGE_VAL, &step).ok());
  EXPECT_EQ(step.verdict, SOFTHALF_SCALER_SKIP);
  EXPECT_EQ(scaler.scale, 8);
}

TEST(CppTypes, ScansTakeTheirTypeFromThePointer) {
  const bf16 values[] = {bf16(1e5), bf16(HUGE_VAL), bf16(1)};
  uint64_t non_finite = 0;
  softhalf_fp16_range range = {};
  ASSERT_TRUE(count_non_finite(nullptr, values, 3, &non_finite).ok());
  ASSERT_TRUE(scan_fp16_range(nullptr, values, 3, &range).ok());
  EXPECT_EQ(non_finite, 1U);
  EXPECT_EQ(range.overflowing, 1U);
}

}  // namespace test::cpp_types_test
