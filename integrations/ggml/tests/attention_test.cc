// Attention under each kind of mask, as one node and spelled out.
#include <cmath>
#include <cstring>
#include <functional>
#include <numeric>

#include "graphs.h"

namespace {

constexpr int64_t kWidth = 24, kQueries = 150, kKeys = 203, kHeads = 4, kKvHeads = 2;
constexpr float kScale = 0.25f;

struct Mask {
  const char* name;
  std::function<float(int query, int key)> at;
};

float Seen(bool is_seen) { return is_seen ? 0 : -INFINITY; }

const Mask kMasks[] = {
    {"Full", [](int, int key) { return Seen(key >= 9 && key < 170); }},
    {"Causal", [](int query, int key) { return Seen(key <= query + 20); }},
    {"Window", [](int query, int key) { return Seen(key <= query && key > query - 40); }},
    {"Packed", [](int query, int key) { return Seen(key <= query && key / 35 == query / 35); }},
    {"Alternating", [](int query, int key) { return Seen(key <= query && key % 3 == query % 3); }},
    {"BlindAtFirst", [](int query, int key) { return Seen(key < query - 40); }},
    {"Graded", [](int query, int key) { return Seen(key <= query) - float(key % 5) / 4; }},
};

class AttentionTest : public GraphTest, public testing::WithParamInterface<Mask> {
 protected:
  AttentionTest() {
    for (int i = 0; i < kQueries * kKeys; ++i) mask.push_back(GetParam().at(i / kKeys, i % kKeys));
  }

  ggml_tensor* Q() const { return Tensor(GGML_TYPE_F32, {kWidth, kQueries, kHeads, 1}, q); }
  ggml_tensor* Cache(ggml_type type, const Floats& values) const {
    return Tensor(type, {kWidth, kKeys, kKvHeads, 1}, values);
  }
  ggml_tensor* MaskAs(ggml_type type) const { return Tensor(type, {kKeys, kQueries, 1, 1}, mask); }

  // [width, heads, queries]
  ggml_tensor* Flash(ggml_type type, float cap) const {
    return ggml_flash_attn_ext(context, Q(), Cache(type, k), Cache(type, v), MaskAs(GGML_TYPE_F16),
                               kScale, 0, cap);
  }

  // [width, queries, heads]
  ggml_tensor* SpelledOut(ggml_type type, float cap) const {
    ggml_tensor* scores = ggml_mul_mat(context, Cache(type, k), Q());
    if (cap != 0)
      scores =
          ggml_scale(context, ggml_tanh(context, ggml_scale(context, scores, kScale / cap)), cap);
    ggml_tensor* const weights =
        ggml_soft_max_ext(context, scores, MaskAs(GGML_TYPE_F32), cap != 0 ? 1 : kScale, 0);
    return ggml_mul_mat(context, ggml_cont(context, ggml_transpose(context, Cache(type, v))),
                        weights);
  }

  Floats ByQuery(ggml_tensor* y) const {
    return Evaluate(ggml_cont(context, ggml_permute(context, y, 0, 2, 1, 3)));
  }

  std::vector<double> Expected(int64_t head, int64_t query, double cap) const {
    const int64_t cache = head / (kHeads / kKvHeads) * kKeys * kWidth;
    std::vector<double> row(kWidth);
    double total = 0;
    for (int64_t key = 0; key < kKeys; ++key) {
      double score = 0;
      for (int64_t i = 0; i < kWidth; ++i)
        score += kScale * q[(head * kQueries + query) * kWidth + i] * k[cache + key * kWidth + i];
      const double weight =
          std::exp((cap != 0 ? cap * std::tanh(score / cap) : score) + mask[query * kKeys + key]);
      total += weight;
      for (int64_t i = 0; i < kWidth; ++i) row[i] += weight * v[cache + key * kWidth + i];
    }
    for (double& y : row) y = total > 0 ? y / total : 0;
    return row;
  }

  const Floats q = Random(kWidth * kQueries * kHeads);
  const Floats k = Random(kWidth * kKeys * kKvHeads), v = Random(kWidth * kKeys * kKvHeads);
  Floats mask;
};

TEST_P(AttentionTest, IsNearTheFormula) {
  for (const float cap : {0.0f, 2.0f}) {
    const Floats y = Evaluate(Flash(GGML_TYPE_F16, cap));
    for (int64_t row = 0; row < kQueries * kHeads; ++row) {
      const std::vector<double> expected = Expected(row % kHeads, row / kHeads, cap);
      // Twice the rounding of a weight to 13 bits, times the largest value.
      for (int64_t i = 0; i < kWidth; ++i) ASSERT_NEAR(y[row * kWidth + i], expected[i], 0x1p-11);
    }
  }
}

TEST_P(AttentionTest, SpelledOutHasTheBitsOfFlash) {
  for (const ggml_type type : {GGML_TYPE_F16, GGML_TYPE_BF16, GGML_TYPE_F32}) {
    for (const float cap : {0.0f, 2.0f})
      EXPECT_EQ(ByQuery(SpelledOut(type, cap)), Evaluate(Flash(type, cap)));
  }
}

// ggml's allocator may do this, since it expects the keys to be done with by then.
TEST_P(AttentionTest, MayPutItsResultOverTheKeys) {
  ggml_tensor* const y = SpelledOut(GGML_TYPE_F16, 0);
  ggml_tensor* const keys = y->src[1]->src[0]->src[0];
  keys->data = memcpy(y->data, keys->data, ggml_nbytes(keys));
  EXPECT_EQ(ByQuery(y), Evaluate(Flash(GGML_TYPE_F16, 0)));
}

TEST_P(AttentionTest, KeepsWeightsThatAreWanted) {
  ggml_tensor* const y = SpelledOut(GGML_TYPE_F16, 0);
  ggml_set_output(y->src[1]);
  Evaluate(y);
  const Floats weights = Contents(y->src[1]);
  EXPECT_NEAR(std::accumulate(weights.end() - kKeys, weights.end(), 0.0), 1, 1e-5);
}

INSTANTIATE_TEST_SUITE_P(Masks, AttentionTest, testing::ValuesIn(kMasks),
                         [](const auto& mask) { return mask.param.name; });

}  // namespace
