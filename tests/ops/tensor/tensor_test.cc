#include "support/arrays.h"

namespace test::tensor_test {
namespace {

using namespace softhalf;

TEST_AT_EACH_LEVEL(Copy, TurnsPixelsAndSamplesIntoNumbers) {
  const uint8_t pixels[] = {0, 1, 255, 10, 128, 30};
  const Array planes(SOFTHALF_FP16, {1, 3, 2});
  ASSERT_TRUE(
      Ok(copy(nullptr, TensorView<const uint8_t>::channels_last(pixels, {1, 3, 2}), planes)));
  EXPECT_EQ(planes.Get(), (Vector{0, 10, 1, 128, 255, 30}));
  const int16_t samples[] = {-32768, 32767, 257, 259};
  const Array wave(SOFTHALF_BF16, {4});
  ASSERT_TRUE(Ok(copy(nullptr, TensorView(samples, {4}), wave)));
  EXPECT_EQ(wave.Get(), (Vector{-32768, 32768, 256, 260}));
  // A View of bytes is a mask.
  EXPECT_TRUE(Blames(copy(nullptr, View(pixels, 3, 2), planes), SOFTHALF_BAD_DTYPE, "y"));
}

TEST_AT_EACH_LEVEL(Copy, AppendsATokensHeadsToACache) {
  const float projected[] = {1, 2, 3, 4, 5, 6, 7, 8};  // two tokens of two heads
  bf16 memory[2 * 4 * 2] = {};
  const TensorView cache(memory, {2, 4, 2});
  ASSERT_TRUE(Ok(
      copy(nullptr, TensorView(projected, {2, 2, 2}).permuted({1, 0, 2}), cache.slice(1, 1, 2))));
  Vector held;
  for (const bf16 value : memory) held.push_back(static_cast<float>(value));
  EXPECT_EQ(held, (Vector{0, 0, 1, 2, 5, 6, 0, 0, 0, 0, 3, 4, 7, 8, 0, 0}));
  EXPECT_EQ(cache(1, 2, 0), bf16(7));
}

TEST_AT_EACH_LEVEL(Copy, WorksBetweenChannelsOfOneImageButNeverTransposesInPlace) {
  float memory[] = {1, 2, 0, 0, 3, 4, 0, 0, 5, 6, 0, 0, 7, 8, 0, 0};
  const auto image = TensorView<float>::channels_last(memory, {1, 4, 2, 2});
  ASSERT_TRUE(Ok(copy(nullptr, image.slice(1, 0, 2), image.slice(1, 2, 2))));
  EXPECT_EQ(image(0, 3, 1, 1), 8);
  EXPECT_TRUE(
      Blames(copy(nullptr, image.slice(1, 0, 2), image.slice(1, 1, 2)), SOFTHALF_OVERLAP, "y"));
  EXPECT_TRUE(Blames(copy(nullptr, image.permuted({0, 1, 3, 2}), image), SOFTHALF_OVERLAP, "y"));
  EXPECT_TRUE(Blames(copy(nullptr, image.slice(2, 0, 1), image), SOFTHALF_OVERLAP, "y"));
}

TEST(Pad, HasFourModes) {
  const Array x = Array(SOFTHALF_BF16, {3}).Set({1, 2, 3}), y(SOFTHALF_FP16, {7});
  const Vector expected[] = {
      {9, 9, 1, 2, 3, 9, 9}, {3, 2, 1, 2, 3, 2, 1}, {1, 1, 1, 2, 3, 3, 3}, {2, 3, 1, 2, 3, 1, 2}};
  for (softhalf_padding padding = SOFTHALF_PAD_CONSTANT; padding <= SOFTHALF_PAD_CIRCULAR;
       ++padding) {
    ASSERT_TRUE(Ok(pad(nullptr, x, {2}, y, padding, 9)));
    EXPECT_EQ(y.Get(), expected[padding]);
  }
  EXPECT_TRUE(Blames(pad(nullptr, x, {1}, y, SOFTHALF_PAD_REFLECT), SOFTHALF_BAD_SHAPE, "x"));
  EXPECT_TRUE(Blames(pad(nullptr, x, {5}, y), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Blames(pad(nullptr, x, {1, 1}, y), SOFTHALF_BAD_SHAPE, "before"));
}

TEST(TensorView, ThatMakesNoSenseIsRefused) {
  float x[6] = {}, y[6] = {};
  const TensorView from(x, {2, 3}), to(y, {2, 3});
  for (const auto& bad :
       {from.permuted({0, 0}), from.permuted({0}), from.slice(2, 0, 1), from.slice(1, 2, 2),
        TensorView(x, {1, 1, 1, 1, 1, 1, 1, 2, 3}), TensorView(x, {3, 2})}) {
    EXPECT_TRUE(Blames(copy(nullptr, bad, to), SOFTHALF_BAD_SHAPE, "x"));
  }
  OutputTensor overlapping = to;
  overlapping.layout.strides[0] = 2;
  EXPECT_TRUE(Blames(copy(nullptr, from, overlapping), SOFTHALF_BAD_STRIDE, "y"));
}

}  // namespace
}  // namespace test::tensor_test
