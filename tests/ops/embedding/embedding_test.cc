#include "support/layers.h"
#include "support/refusals.h"

namespace test::embedding_test {
namespace {

struct Problem {
  Tensor table, y, indices;
  softhalf_embedding_args args;

  Problem(Random& random, Tensor any_table, Tensor any_y)
      : table(std::move(any_table)),
        y(std::move(any_y)),
        args(softhalf_embedding_defaults(table.layout(), y.layout())) {
    args.index_dtype = random.OneIn(2) ? SOFTHALF_INT32 : SOFTHALF_INT64;
    args.ignore_index = random.Pick({-100, 0});
    indices = Tensor(Flat(args.index_dtype, y.layout().batch * y.layout().rows));
    // As in text, one entry may take a large share of the tokens.
    const size_t last = table.layout().rows - 1, common = random.Between(0, last);
    const size_t odds = random.Pick<size_t>({2, 1000});
    indices.Fill([&] {
      if (random.OneIn(10)) return static_cast<double>(args.ignore_index);
      return static_cast<double>(random.OneIn(odds) ? common : random.Between(0, last));
    });
  }

  Vector Lookup(const Vector& entries) const {
    const size_t cols = table.layout().cols;
    Vector rows(y.count(), 0);
    for (size_t i = 0; i < rows.size(); ++i) {
      const double index = indices[i / cols];
      if (index == static_cast<double>(args.ignore_index)) continue;
      rows[i] = entries[static_cast<size_t>(index) * cols + i % cols];
    }
    return rows;
  }
};

TEST_AT_EACH_LEVEL(Embedding, LooksUpRowsAndBackwardIsItsDerivative) {
  Property(10, [](Random& random) {
    Operands make(random, SOFTHALF_FP32);
    Tensor table = make.Uniform({1, 7, 9});
    const Problem problem(random, std::move(table), make.Uniform({2, 5, 9}));
    const Tensor y(problem.y.layout()), dtable(problem.table.layout());
    const void* const indices = problem.indices.data();
    ASSERT_TRUE(
        Ok(softhalf_embedding(nullptr, &problem.args, problem.table.data(), indices, y.data())));
    EXPECT_EQ(Values(y), problem.Lookup(Values(problem.table)));
    ASSERT_TRUE(Ok(softhalf_embedding_backward(nullptr, &problem.args, problem.y.data(), indices,
                                               dtable.data())));
    const Vector dy = Values(problem.y);
    const auto loss = [&](const Vector& entries) { return Dot(problem.Lookup(entries), dy); };
    ExpectGradient(Values(dtable), Values(problem.table), loss, 2e-6);
  });
}

// In bf16 itself, the sum of ones would stop at 256.
TEST_AT_EACH_LEVEL(Embedding, ALargeVocabularyCountsItsTokens) {
  Property(2, [](Random& random) {
    const Problem problem(random, Tensor(softhalf_matrix(SOFTHALF_BF16, 50000, 1)),
                          Tensor::Filled(softhalf_matrix(SOFTHALF_BF16, 16384, 1), 1));
    Vector counts(problem.table.count(), 0);
    for (const double index : problem.indices.Row()) {
      if (index != static_cast<double>(problem.args.ignore_index))
        ++counts[static_cast<size_t>(index)];
    }
    for (double& count : counts) count = oracle::Nearest(SOFTHALF_BF16, count);
    ASSERT_TRUE(Ok(softhalf_embedding_backward(nullptr, &problem.args, problem.y.data(),
                                               problem.indices.data(), problem.table.data())));
    EXPECT_EQ(Values(problem.table), counts);
  });
}

TEST_F(CppArguments, EmbeddingRefusesBadArguments) {
  for (const int64_t bad : {int64_t{-1}, int64_t{3}, int64_t{1} << 32}) {
    const int64_t indices[] = {-100, bad};
    EXPECT_TRUE(Refused(embedding(nullptr, table_, indices, y_), SOFTHALF_BAD_VALUE, "indices"));
    EXPECT_TRUE(
        Refused(embedding_backward(nullptr, y_, indices, table_), SOFTHALF_BAD_VALUE, "indices"));
  }
  const int32_t indices[] = {0, 1};
  EXPECT_TRUE(Refused(embedding(nullptr, table_, indices, odd_), SOFTHALF_BAD_SHAPE, "y"));
  EXPECT_TRUE(Refused(embedding(nullptr, table_, x_.data(), y_), SOFTHALF_BAD_DTYPE, "indices"));
}

}  // namespace
}  // namespace test::embedding_test
