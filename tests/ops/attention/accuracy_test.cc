// Attention against its definition in double precision.
#include <algorithm>
#include <numeric>

#include "support/heads.h"

namespace test::accuracy_test {
namespace {

// A dense copy of an operand. A dimension of size 1 serves every index.
class Doubles {
 public:
  explicit Doubles(const softhalf_heads& shape)
      : shape_(shape), values_(shape.sequences * shape.heads * shape.rows * shape.cols) {}
  explicit Doubles(const Heads& heads) : Doubles(heads.layout()) {
    ForEachPlace(shape_, [&](const Place& at) { (*this)[at] = heads.At(at); });
  }

  const softhalf_heads& shape() const { return shape_; }
  double& operator[](const Place& at) {
    const size_t head = at.sequence % shape_.sequences * shape_.heads + at.head % shape_.heads;
    return values_[(head * shape_.rows + at.row % shape_.rows) * shape_.cols + at.col];
  }

 private:
  softhalf_heads shape_;
  std::vector<double> values_;
};

double Dot(const double* a, const double* b, size_t count) {
  return std::inner_product(a, a + count, b, 0.0);
}

double AbsoluteDot(const double* a, const double* b, size_t count) {
  return std::inner_product(a, a + count, b, 0.0, std::plus<>(),
                            [](double x, double y) { return std::abs(x * y); });
}

double WeightError(softhalf_dtype dtype) {
  return dtype == SOFTHALF_FP32 ? 0 : dtype == SOFTHALF_BF16 ? 0x1p-16 : 0x1p-13;
}

// A key that a query sees. Each place is the start of a row, except `score`.
struct Pair {
  Place query, key, score;
  double p;
};

struct Exact {
  explicit Exact(const AttentionProblem& given)
      : problem(given),
        q(given.q),
        k(given.k),
        v(given.v),
        bias(given.bias),
        dy(given.dy),
        scale(given.scale != 0 ? given.scale : 1 / std::sqrt(static_cast<float>(width))) {}

  // Also raises `largest_terms`.
  std::vector<Pair> Softmax(const Place& query) {
    std::vector<Pair> pairs;
    double peak = -oracle::kInf, sum = 0;
    for (size_t j = 0; j < k.shape().rows; ++j) {
      const Place score = {query.sequence, query.head, query.row, j};
      if (problem.Hides(score)) continue;
      const Place key = {query.sequence, query.head / (q.shape().heads / k.shape().heads), j, 0};
      const double added = problem.bias.present() ? bias[score] : 0;
      pairs.push_back({query, key, score, scale * Dot(&q[query], &k[key], width) + added});
      peak = std::max(peak, pairs.back().p);
      largest_terms =
          std::max(largest_terms,
                   std::abs(scale) * AbsoluteDot(&q[query], &k[key], width) + std::abs(added));
    }
    for (Pair& pair : pairs) sum += pair.p = std::exp(pair.p - peak);
    for (Pair& pair : pairs) pair.p /= sum;
    return pairs;
  }

  void ForEachPair(const std::function<void(const Pair&)>& visit) {
    softhalf_heads queries = q.shape();
    queries.cols = 1;
    ForEachPlace(queries, [&](const Place& query) {
      for (const Pair& pair : Softmax(query)) visit(pair);
    });
  }

  // sum(y * dy), whose gradients the backward pass finds.
  double Loss() {
    double loss = 0;
    ForEachPair([&](const Pair& pair) {
      loss += pair.p * Dot(&dy[pair.query], &v[pair.key], value_width);
    });
    return loss;
  }

  // The r of the header.
  double Relative(double u) const {
    return 2 * u + 0x1p-23 * (static_cast<double>(k.shape().rows + 40) +
                              static_cast<double>(width + 2) * largest_terms);
  }

  const AttentionProblem& problem;
  const size_t width = problem.q.layout().cols, value_width = problem.y.cols;
  Doubles q, k, v, bias, dy;
  double scale;
  double largest_terms = 0;
};

struct Gradients {
  // The formula of the header for the given y, or its g if `magnitudes`.
  Gradients(Exact& exact, Doubles y, bool magnitudes)
      : dq(exact.q.shape()), dk(exact.k.shape()), dv(exact.v.shape()), dbias(exact.bias.shape()) {
    const auto add = [&](double* sums, double weight, const double* row, size_t count) {
      for (size_t i = 0; i < count; ++i)
        sums[i] += magnitudes ? std::abs(weight * row[i]) : weight * row[i];
    };
    exact.ForEachPair([&](const Pair& pair) {
      const double* dy = &exact.dy[pair.query];
      const double p = pair.p + (magnitudes ? 0x1p-24 : 0);
      const auto dot = magnitudes ? AbsoluteDot : Dot;
      const double dz = p * (dot(dy, &exact.v[pair.key], exact.value_width) +
                             (magnitudes ? 1 : -1) * dot(dy, &y[pair.query], exact.value_width));
      add(&dq[pair.query], exact.scale * dz, &exact.k[pair.key], exact.width);
      add(&dk[pair.key], exact.scale * dz, &exact.q[pair.query], exact.width);
      add(&dv[pair.key], p, dy, exact.value_width);
      if (exact.problem.bias.present()) dbias[pair.score] += dz;
    });
  }

  Doubles dq, dk, dv, dbias;
};

AttentionProblem WithoutFlushing(AttentionProblem problem) {
  problem.flags &= ~softhalf_flags{SOFTHALF_FLUSH_TINY};
  return problem;
}

TEST_AT_EACH_LEVEL(AttentionAccuracy, ForwardIsWithinItsLimit) {
  Property(80, [](Random& random) {
    AttentionProblem problem =
        WithoutFlushing(RandomAttention(random, RandomAttentionShape(random)));
    problem.dy = Heads();
    const Heads y = problem.Run(random).y;
    Exact exact(problem);
    std::vector<Pair> pairs;
    ForEachPlace(problem.y, [&](const Place& at) {
      if (at.col == 0) {
        exact.largest_terms = 0;
        pairs = exact.Softmax(at);
      }
      double mean = 0, largest = 0;
      for (const Pair& pair : pairs) {
        const double value = (&exact.v[pair.key])[at.col];
        mean += pair.p * value;
        largest = std::max(largest, std::abs(value));
      }
      const double bound = exact.Relative(WeightError(problem.v.dtype())) * largest;
      ASSERT_TRUE(NearRounded(y.dtype(), y.At(at), mean, bound)) << at;
    });
  });
}

TEST_AT_EACH_LEVEL(AttentionAccuracy, BackwardIsWithinItsLimit) {
  Property(60, [](Random& random) {
    const AttentionProblem problem =
        WithoutFlushing(RandomAttention(random, RandomAttentionShape(random)));
    const AttentionResults results = problem.Run(random);
    Exact exact(problem);
    Gradients values(exact, Doubles(results.y), false), sizes(exact, Doubles(results.y), true);
    const double r =
        exact.Relative(std::max({WeightError(problem.q.dtype()), WeightError(problem.k.dtype()),
                                 WeightError(problem.v.dtype()), WeightError(problem.dy.dtype())}));
    const auto expect = [&](const Heads& actual, Doubles Gradients::* which, size_t length) {
      const double relative = r + 0x1p-23 * static_cast<double>(exact.value_width + length);
      ForEachPlace(actual.layout(), [&](const Place& at) {
        ASSERT_TRUE(NearRounded(actual.dtype(), actual.At(at), (values.*which)[at],
                                relative * (sizes.*which)[at]))
            << at;
      });
    };
    const auto rows = [](const softhalf_heads& x) { return x.sequences * x.heads * x.rows; };
    const size_t per_key = problem.y.heads / problem.dk.heads * problem.y.rows;
    expect(results.dq, &Gradients::dq, problem.dk.rows);
    expect(results.dk, &Gradients::dk, per_key);
    expect(results.dv, &Gradients::dv, per_key);
    expect(results.dbias, &Gradients::dbias,
           rows(problem.y) / std::max<size_t>(rows(problem.dbias), 1));
  });
}

TEST_AT_EACH_LEVEL(AttentionAccuracy, BackwardMatchesFiniteDifferences) {
  Property(40, [](Random& random) {
    const auto up_to = [&](size_t most) { return random.Between(1, most); };
    AttentionProblem problem = RandomAttention(
        random, {up_to(2), up_to(2), up_to(2), up_to(6), up_to(7), up_to(5), up_to(5)});
    problem.q.Fill([&](const Place&) { return random.Uniform(-1, 1); });
    problem.dy.Fill([&](const Place&) { return random.Uniform(-1, 1); });
    problem.y.dtype = SOFTHALF_FP32;
    const AttentionResults results = problem.Run(random);
    Exact exact(problem);
    // Slopes belong to the exact y, and the error of the computed one scales with sum |p * v|.
    Doubles y_sizes(problem.y);
    exact.ForEachPair([&](const Pair& pair) {
      for (size_t i = 0; i < exact.value_width; ++i) {
        (&y_sizes[pair.query])[i] += pair.p * std::abs((&exact.v[pair.key])[i]);
      }
    });
    Gradients sizes(exact, y_sizes, true);
    const auto expect = [&](const Heads& actual, Doubles& input, Doubles& size) {
      if (testing::Test::HasFatalFailure()) return;
      ForEachPlace(actual.layout(), [&](const Place& at) {
        constexpr double kStep = 1e-5;
        const double original = input[at];
        input[at] = original + kStep;
        const double above = exact.Loss();
        input[at] = original - kStep;
        const double slope = (above - exact.Loss()) / (2 * kStep);
        input[at] = original;
        ASSERT_TRUE(NearRounded(actual.dtype(), actual.At(at), slope, 0x1p-11 * size[at] + 1e-7))
            << at;
      });
    };
    expect(results.dq, exact.q, sizes.dq);
    expect(results.dk, exact.k, sizes.dk);
    expect(results.dv, exact.v, sizes.dv);
    expect(results.dbias, exact.bias, sizes.dbias);
  });
}

TEST_AT_EACH_LEVEL(AttentionAccuracy, ALoneKeyPassesNoGradientToTheScores) {
  Property(20, [](Random& random) {
    AttentionProblem problem = RandomAttention(random, {1, 2, 2, random.Between(1, 30), 1, 20, 70});
    problem.v = Heads(Dense(SOFTHALF_BF16, problem.dv)).Fill([&](const Place&) {
      return random.Spread(-3, 3);
    });
    problem.y.dtype = SOFTHALF_BF16;
    const AttentionResults results = problem.Run(random);
    for (const Heads* heads : {&results.dq, &results.dk, &results.dbias}) {
      ForEachPlace(heads->layout(), [&](const Place& at) { ASSERT_EQ(heads->At(at), 0) << at; });
    }
  });
}

}  // namespace
}  // namespace test::accuracy_test
