#include "ops/random/reference.h"

#include <algorithm>
#include <functional>

#include "reference/tensors.h"
#include "spec/distributions.h"
#include "support/oracle.h"

namespace reference {
namespace {

// The last value of a type below x.
double Below(softhalf_dtype dtype, double x) {
  const double inner = oracle::TowardZero(dtype, nextafter(x, -oracle::kInf));
  if (inner < x) return inner;
  return inner == -oracle::Largest(dtype) ? -oracle::kInf : inner - oracle::Ulp(dtype, inner);
}

int64_t Draw(const softhalf_sample_args& args, const std::vector<float>& logits, uint64_t random) {
  if (std::any_of(logits.begin(), logits.end(), [](float x) { return isnan(x); })) return -1;
  const auto best = std::max_element(logits.begin(), logits.end());
  if (*best == -INFINITY) return -1;
  if (args.temperature == 0) return best - logits.begin();
  std::vector<float> sorted = logits;
  std::sort(sorted.begin(), sorted.end(), std::greater<>());
  const auto weight_from = [&](float least, float x) -> uint64_t {
    return x >= least ? spec_token_weight(x, *best, args.temperature) : 0;
  };
  const auto total_from = [&](float least) {
    uint64_t total = 0;
    for (const float x : logits) total += weight_from(least, x);
    return total;
  };
  float least =
      args.top_k > 0 && args.top_k < sorted.size() ? sorted[args.top_k - 1] : sorted.back();
  const uint64_t wanted = spec_share_of_weight(total_from(least), args.top_p);
  uint64_t kept = 0;
  for (size_t i = 0; kept < wanted; ++i) kept += weight_from(least = sorted[i], sorted[i]);
  uint64_t point = random % total_from(least);
  size_t token = 0;
  for (; point >= weight_from(least, logits[token]); ++token)
    point -= weight_from(least, logits[token]);
  return static_cast<int64_t>(token);
}

}  // namespace

void random(const softhalf_random_args& args, void* y) {
  const auto highest = static_cast<float>(
      std::max(oracle::Nearest(args.y.dtype, args.a), Below(args.y.dtype, args.b)));
  ForEachIndex(args.y, [&](const Indices& at, size_t flat) {
    const spec_u32 word = WordAt(args.counter, flat);
    Write(args.y, y, 0, at,
          args.distribution == SOFTHALF_NORMAL
              ? args.a + args.b * spec_normal(word, WordAt(args.counter, flat, true))
              : std::min(args.a + (args.b - args.a) * spec_uniform(word), highest));
  });
}

void dropout(const softhalf_dropout_args& args, const void* x, void* y) {
  const softhalf_tensor draws =
      softhalf_dense(0, args.x.rank, Only(args.x, ~args.shared_axes).sizes);
  ForEachIndex(args.x, [&](const Indices& at, size_t) {
    const bool drops =
        spec_uniform(WordAt(args.counter, OffsetOf(draws, at, draws.rank))) < args.probability;
    Write(args.y, y, args.flags, at, drops ? 0 : Get(args.x, x, at) * (1 / (1 - args.probability)));
  });
}

void sample(const softhalf_sample_args& args, const void* logits, void* tokens) {
  const uint32_t last = 1U << (args.logits.rank - 1);
  ForEachIndex(Only(args.logits, ~last), [&](const Indices& at, size_t row) {
    const uint64_t random =
        uint64_t{WordAt(args.counter, row)} << 32 | WordAt(args.counter, row, true);
    WriteIndex(args.token_dtype, tokens, row,
               Draw(args, Values(args.logits, logits, last, at), random));
  });
}

}  // namespace reference
