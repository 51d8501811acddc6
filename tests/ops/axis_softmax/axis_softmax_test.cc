#include "support/arrays.h"

namespace test::axis_softmax_test {
namespace {

using namespace softhalf;

TEST_AT_EACH_LEVEL(AxisSoftmax, HasTheBitsOfTheRowFunctions) {
  Property(10, [](Random& random) {
    const size_t rows = random.Between(1, 40), cols = random.Between(1, 300);
    // Each matrix is there twice: with its rows contiguous, and with its columns.
    struct Twins {
      std::vector<float> by_rows, by_columns;
    } x, dy, y, dx;
    for (Twins* twins : {&x, &dy, &y, &dx})
      twins->by_rows = twins->by_columns = std::vector<float>(rows * cols);
    const auto plain = [&](Twins& twins) { return View(twins.by_rows.data(), rows, cols); };
    const auto turned = [&](Twins& twins) {
      return View(twins.by_columns.data(), cols, rows).transposed();
    };
    for (Twins* twins : {&x, &dy}) {
      for (float& value : twins->by_rows) value = static_cast<float>(random.Spread(-3, 3));
      ASSERT_TRUE(Ok(copy(nullptr, plain(*twins), turned(*twins))));
    }
    const auto agree = [&](Twins& twins) {
      std::vector<float> back(rows * cols);
      return copy(nullptr, turned(twins), View(back.data(), rows, cols)).ok() &&
             back == twins.by_rows;
    };
    for (const bool is_log : {false, true}) {
      ASSERT_TRUE(Ok((is_log ? log_softmax : softmax)(nullptr, plain(x), plain(y), {})));
      ASSERT_TRUE(
          Ok((is_log ? axis_log_softmax : axis_softmax)(nullptr, turned(x), 1, turned(y), 0)));
      ASSERT_TRUE(Ok((is_log ? log_softmax_backward : softmax_backward)(nullptr, plain(y),
                                                                        plain(dy), plain(dx), {})));
      ASSERT_TRUE(Ok((is_log ? axis_log_softmax_backward : axis_softmax_backward)(
          nullptr, turned(y), turned(dy), 1, turned(dx), 0)));
      EXPECT_TRUE(agree(y) && agree(dx)) << is_log;
    }
    std::vector<int32_t> targets(rows);
    for (int32_t& target : targets) target = static_cast<int32_t>(random.Below(cols));
    std::vector<float> expected(rows + 1), losses(rows + 1);
    ASSERT_TRUE(Ok(cross_entropy(nullptr, plain(x), targets.data(), expected.data(),
                                 &expected[rows], {plain(dx)})));
    ASSERT_TRUE(Ok(axis_cross_entropy(nullptr, turned(x), 1, targets.data(), losses.data(),
                                      &losses[rows], {turned(dx)})));
    EXPECT_TRUE(agree(dx) && losses == expected);
  });
}

TEST(AxisCrossEntropy, ManyTargetsKeepTheirLossAndTheirGradient) {
  const Array logits = Array(SOFTHALF_FP16, {1, 4, 65536}).Set({0});
  const std::vector<int64_t> targets(65536, 1);
  std::vector<float> losses(targets.size());
  float loss = 0;
  ASSERT_TRUE(
      Ok(axis_cross_entropy(nullptr, logits, 1, targets.data(), losses.data(), &loss, {logits})));
  EXPECT_NEAR(loss, std::log(4.0), 1e-6);
  EXPECT_EQ(logits.Get()[65536], -0.75 / 65536);
}

TEST(AxisArguments, RefusesBadArgumentsByName) {
  const Array x(SOFTHALF_BF16, {2, 3}), y(SOFTHALF_BF16, {3, 2});
  const int32_t targets[] = {0, 1, 2};
  float losses[3];
  EXPECT_TRUE(Blames(axis_softmax(nullptr, x, 2, x), SOFTHALF_BAD_VALUE, "axis"));
  EXPECT_TRUE(Blames(axis_softmax(nullptr, x, 0, y), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Blames(axis_softmax_backward(nullptr, x, y, 0, x), SOFTHALF_BAD_SHAPE, "dy"));
  EXPECT_TRUE(Blames(axis_cross_entropy(nullptr, x, 0, targets, losses, nullptr),
                     SOFTHALF_BAD_VALUE, "targets"));
}

}  // namespace
}  // namespace test::axis_softmax_test
