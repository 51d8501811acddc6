// Offsets beyond 2^31 and 2^32 elements work on a 64-bit target, and are refused on a 32-bit one.
#include "ops/convert/reference.h"
#include "ops/elementwise/reference.h"
#include "ops/optimizer/reference.h"
#include "support/sparse.h"
#include "support/trials.h"

namespace test::large_offsets_test {
namespace {

constexpr softhalf_dtype kBf16 = SOFTHALF_BF16;
constexpr uint16_t kOne = 0x3F80, kTwo = 0x4000, kThree = 0x4040;
constexpr uint64_t kTwoTo32 = uint64_t{1} << 32;
// Where size_t has 32 bits, this is just beyond 2^31.
constexpr auto kLength =
    static_cast<size_t>(kHasSparseMemory ? kTwoTo32 + 1000 : kTwoTo32 / 2 + 1000);

TEST_AT_EACH_LEVEL(LargeOffsets, ThroughEachStrideOfEachOperation) {
  Property(10, [](Random& random) {
    calls::Settings settings;
    settings.far = true;
    for (const calls::Operation& operation : calls::Operations()) {
      if (!Builds(softhalf_level(), operation.file)) continue;
      // GEMM has five paths, and four operands with either order.
      int wanted = strcmp(operation.name, "gemm") == 0 ? 10 : 1;
      while (wanted > 0) {
        const calls::Outcome outcome = Try(operation, settings, random);
        ASSERT_TRUE(Passed(outcome));
        if (!outcome.has_strides) break;
        if (!outcome.stretched) continue;
        ASSERT_EQ(outcome.status.code, kHasSparseMemory ? SOFTHALF_OK : SOFTHALF_TOO_LARGE);
        --wanted;
      }
    }
  });
}

// Two arrays of kLength elements or more, which start as zeros.
class LongArrays : public testing::Test {
 protected:
  void SetUp() override {
    if (!kHasSparseMemory) GTEST_SKIP() << "the address space has 32 bits";
    x_ = reinterpret_cast<uint16_t*>(SparseMemory<0>());
    y_ = reinterpret_cast<uint16_t*>(SparseMemory<1>());
  }
  void TearDown() override {
    for (uint16_t* array : {x_, y_}) {
      if (array != nullptr) Release(array, static_cast<size_t>(kSparseBytes));
    }
  }

  uint16_t *x_ = nullptr, *y_ = nullptr;
};

TEST_F(LongArrays, TokensNameRowsOfAnEmbedding) {
  const int64_t tokens[] = {kTwoTo32 + 5, 5, kTwoTo32 / 2 + 5, kTwoTo32 + 5};
  x_[tokens[0]] = kOne;
  x_[tokens[2]] = kThree;
  auto args =
      softhalf_embedding_defaults(softhalf_matrix(kBf16, kLength, 1), softhalf_matrix(kBf16, 4, 1));
  args.index_dtype = SOFTHALF_INT64;
  std::vector<uint16_t> rows(4, 0xFFFF);
  ASSERT_TRUE(Ok(softhalf_embedding(nullptr, &args, x_, tokens, rows.data())));
  EXPECT_EQ(rows, (std::vector<uint16_t>{kOne, 0, kThree, kOne}));
  args.flags = SOFTHALF_ACCUMULATE;
  ASSERT_TRUE(Ok(softhalf_embedding_backward(nullptr, &args, rows.data(), tokens, y_)));
  for (size_t i = 0; i < 4; ++i) rows[i] = y_[tokens[i]];
  EXPECT_EQ(rows, (std::vector<uint16_t>{kTwo, 0, kThree, kTwo}));
}

TEST_F(LongArrays, PositionsNameRowsOfARotaryTable) {
  constexpr auto kPosition = static_cast<size_t>(kTwoTo32 / 2 + 7);
  auto* table = reinterpret_cast<float*>(x_);
  table[2 * kPosition] = 2;
  table[2 * kPosition + 1] = 3;
  auto args =
      softhalf_rotary_defaults(Flat(kBf16, 2), softhalf_matrix(SOFTHALF_FP32, kPosition + 1, 2));
  args.position_dtype = SOFTHALF_INT64;
  for (const size_t first : {size_t{0}, kPosition}) {
    std::vector<uint16_t> pair = {kOne, 0};
    const auto position = static_cast<int64_t>(kPosition - first);
    args.first_position = first;
    ASSERT_TRUE(Ok(softhalf_rotary(nullptr, &args, pair.data(), table, &position, pair.data())));
    EXPECT_EQ(pair, (std::vector<uint16_t>{kTwo, kThree}));
  }
}

// All of the work would take minutes under qemu. The last of 1024 tasks crosses element 2^32.
class LastTask : public LongArrays {
 protected:
  static constexpr size_t kTail = 2000, kFirst = kLength - kTail;

  void SetUp() override {
    LongArrays::SetUp();
    if (IsSkipped()) return;
    context_.threads = 1024;
    context_.parallel_for = [](void*, size_t count, softhalf_task task, void* job) {
      task(job, count - 1);
    };
    for (size_t i = 0; i < kTail; ++i) x_[kFirst + i] = static_cast<uint16_t>(0x3C01 + i);
  }

  std::vector<uint16_t> Tail() const { return {y_ + kFirst, y_ + kLength}; }

  softhalf_context context_ = softhalf_context_defaults();
  std::vector<uint16_t> expected_ = std::vector<uint16_t>(kTail);
};

TEST_F(LastTask, OfAStochasticConversion) {
  auto args = softhalf_convert_defaults(SOFTHALF_FP16, kBf16, kLength);
  args.rounding = SOFTHALF_ROUND_STOCHASTIC;
  ASSERT_TRUE(Ok(softhalf_convert(&context_, &args, x_, y_)));
  args.count = kTail;
  args.first_index = kFirst;
  reference::convert(args, x_ + kFirst, expected_.data());
  EXPECT_EQ(Tail(), expected_);
}

TEST_F(LastTask, OfAnOptimizerStep) {
  auto args = softhalf_optimizer_defaults(SOFTHALF_SGD, kBf16, kLength);
  ASSERT_TRUE(Ok(softhalf_optimizer_step(&context_, &args, y_, x_, nullptr, nullptr, nullptr)));
  args.count = kTail;
  args.first_index = kFirst;
  reference::optimizer_step(args, expected_.data(), x_ + kFirst, nullptr, nullptr, nullptr);
  EXPECT_EQ(Tail(), expected_);
}

TEST_F(LastTask, OfOneLongRow) {
  auto args = softhalf_scale_defaults(Flat(kBf16, kLength), 3);
  ASSERT_TRUE(Ok(softhalf_scale(&context_, &args, x_, y_)));
  args = softhalf_scale_defaults(Flat(kBf16, kTail), 3);
  reference::scale(args, x_ + kFirst, expected_.data());
  EXPECT_EQ(Tail(), expected_);
}

TEST(LongArraysOn32Bits, AreRefused) {
  if (kHasSparseMemory) GTEST_SKIP() << "the address space has 64 bits";
  const Tensor x(Flat(kBf16, 4)), y(Flat(kBf16, 4));
  const auto convert = softhalf_convert_defaults(SOFTHALF_FP16, kBf16, kLength);
  const auto step = softhalf_optimizer_defaults(SOFTHALF_SGD, kBf16, kLength);
  for (const softhalf_status status :
       {softhalf_convert(nullptr, &convert, x.data(), y.data()),
        softhalf_optimizer_step(nullptr, &step, y.data(), x.data(), nullptr, nullptr, nullptr),
        softhalf_sum_squares(nullptr, kBf16, kLength, x.data(), static_cast<double*>(y.data()))}) {
    EXPECT_EQ(status.code, SOFTHALF_TOO_LARGE);
  }
  // Cut to 32 bits, this token would name row 0.
  const int64_t token = kTwoTo32;
  auto lookup = softhalf_embedding_defaults(Flat(kBf16, 4), Flat(kBf16, 4));
  lookup.index_dtype = SOFTHALF_INT64;
  EXPECT_EQ(softhalf_embedding(nullptr, &lookup, x.data(), &token, y.data()).code,
            SOFTHALF_BAD_VALUE);
  EXPECT_TRUE(y.SameAs(x));
}

// These read every element, and so are slow.
using ExhaustiveLengths = LongArrays;

TEST_F(ExhaustiveLengths, Scans) {
  x_[kLength / 2] = kTwo;
  x_[kLength - 1] = kThree;
  double squares = 0;
  softhalf_fp16_range range = {};
  ASSERT_TRUE(Ok(softhalf_sum_squares(nullptr, kBf16, kLength, x_, &squares)));
  ASSERT_TRUE(Ok(softhalf_scan_fp16_range(nullptr, kBf16, kLength, x_, &range)));
  EXPECT_EQ(squares, 13);
  EXPECT_EQ(range.zero, kLength - 2);
  EXPECT_EQ(range.largest, 3);
}

TEST_F(ExhaustiveLengths, ASumAndADotProduct) {
  x_[kLength / 2] = kTwo;
  x_[kLength - 1] = kThree;
  const softhalf_layout row = Flat(kBf16, kLength), one = Flat(SOFTHALF_FP32, 1);
  const auto sum = softhalf_sums_defaults(row, one);
  const auto dot = softhalf_gemm_defaults(row, softhalf_transposed(row), one);
  float result = 0;
  ASSERT_TRUE(Ok(softhalf_row_sums(nullptr, &sum, x_, &result)));
  EXPECT_EQ(result, 5);
  ASSERT_TRUE(Ok(softhalf_gemm(nullptr, &dot, x_, x_, nullptr, &result)));
  EXPECT_EQ(result, 13);
}

TEST_F(ExhaustiveLengths, ATargetNamesAClass) {
  const int64_t target = kLength - 1;
  x_[target] = 0x4380;  // 256, so the other classes have no weight at all
  auto args = softhalf_cross_entropy_defaults(Flat(kBf16, kLength));
  args.target_dtype = SOFTHALF_INT64;
  args.gradient = {};
  float loss = -1;
  ASSERT_TRUE(Ok(softhalf_cross_entropy(nullptr, &args, x_, &target, &loss, nullptr, nullptr)));
  EXPECT_EQ(loss, 0);
}

}  // namespace
}  // namespace test::large_offsets_test
