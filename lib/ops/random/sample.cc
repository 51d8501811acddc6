// Sampling a token. The cut-offs of top-k and top-p are found by radix selection on the logits'
// order keys, so a row is read a fixed number of times, and nothing is sorted or stored.
#include "loops/chunks.h"
#include "loops/random_words.h"
#include "loops/slow_path.h"
#include "ops/random/op.h"
#include "simd/functions.h"
#include "simd/sums.h"
#include "spec/distributions.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Keys {
  uint32_t low, high;
};

class TokenRow {
 public:
  TokenRow(const Stream<const void>& logits, float temperature)
      : logits_(logits), temperature_(temperature) {
    Bits largest = SplatBits(0);
    ForEachVectorOfRow([&](size_t, size_t, Floats x)
                           SOFTHALF_INLINE_LAMBDA { largest = hn::Max(largest, KeyOf(x)); });
    top_ = LargestLane(largest);
  }

  bool HasAnswer() const { return top_ > 0 && top_ <= spec_order_key(spec_float(SPEC_INFINITY)); }
  uint32_t top() const { return top_; }

  // Calls visit(token, key, measure) for the tokens whose keys are in a range, in order. The
  // measure is the weight, or else 1.
  template <class Visit>
  void ForEachToken(Keys wanted, bool weighs, const Visit& visit) const {
    const Floats largest = Splat(spec_value_of_key(top_));
    ForEachVectorOfRow([&](size_t first, size_t lanes, Floats x) SOFTHALF_INLINE_LAMBDA {
      const Bits key = KeyOf(x), above = key - SplatBits(wanted.low);
      if (hn::AllFalse(BitsTag(), hn::Min(above, SplatBits(wanted.high - wanted.low)) == above))
        return;
      uint32_t keys[kLanes];
      int32_t measures[kLanes];
      hn::StoreU(key, BitsTag(), keys);
      hn::StoreU(weighs ? WeightOf(x, largest) : hn::Set(IntTag(), 1), IntTag(), measures);
      for (size_t i = 0; i < lanes; ++i) {
        if (keys[i] - wanted.low <= wanted.high - wanted.low)
          visit(first + i, keys[i], measures[i]);
      }
    });
  }

  uint64_t WeightFrom(uint32_t least) const {
    uint64_t total = 0;
    ForEachToken({least, top_}, true, [&](size_t, uint32_t, uint32_t weight) { total += weight; });
    return total;
  }

  // The largest cut-off, not below `least`, that keeps a measure of at least `wanted`.
  uint32_t CutOff(uint32_t least, bool weighs, uint64_t wanted) const {
    constexpr int kDigit = kIsFrugal ? 4 : 8;
    constexpr uint32_t kLast = (1U << kDigit) - 1;
    // A 16-bit logit is told from the others by the upper bits of its key.
    const int ignored = logits_.dtype == SOFTHALF_FP32 ? 0 : 8;
    uint32_t prefix = 0;
    for (int shift = 32 - kDigit; shift >= ignored; shift -= kDigit) {
      uint64_t measures[kLast + 1] = {};
      const Keys keys = {prefix > least ? prefix : least,
                         prefix + (kLast << shift) + ((1U << shift) - 1)};
      ForEachToken(keys, weighs, [&](size_t, uint32_t key, uint32_t measure) {
        measures[key >> shift & kLast] += measure;
      });
      uint32_t digit = kLast;
      for (; measures[digit] < wanted; --digit) wanted -= measures[digit];
      prefix |= digit << shift;
    }
    return static_cast<uint32_t>(Max(prefix, least));
  }

 private:
  // Both zeros have one key.
  static SOFTHALF_INLINE Bits KeyOf(Floats x) { return OrderKey(FlushBelow(x, 1)); }

  // spec_token_weight.
  SOFTHALF_INLINE Ints WeightOf(Floats x, Floats largest) const {
    const Floats shifted =
        hn::IfThenZeroElse(x == largest, Divide(x - largest, Splat(temperature_)));
    return hn::ConvertTo(IntTag(), Exp<kWatched>(shifted) * Splat(SPEC_FULL_WEIGHT) + Splat(0.5f));
  }

  // Spare lanes hold -Inf.
  template <class Body>
  SOFTHALF_INLINE void ForEachVectorOfRow(const Body& body) const {
    ForEachPiece({0, logits_.walk.count()}, kChunk, [&](Range chunk) SOFTHALF_INLINE_LAMBDA {
      alignas(kStageAlignment) float staged[kChunk + kLanes];
      LoadStream(logits_, chunk, staged);
      StoreFloats(Pattern(SPEC_MINUS_INFINITY), staged + Count(chunk));
      for (size_t i = 0; i < Count(chunk); i += kLanes)
        body(chunk.begin + i, Min(Count(chunk) - i, kLanes), LoadFloats(staged + i));
    });
  }

  const Stream<const void>& logits_;
  const float temperature_;
  uint32_t top_;  // the key of the largest logit
};

int32_t DrawToken(const softhalf_sample_args& args, const Stream<const void>& logits,
                  uint64_t random) {
  const TokenRow row(logits, args.temperature);
  if (!row.HasAnswer()) return -1;
  const bool is_greedy = args.temperature == 0;
  uint32_t least = is_greedy ? row.top() : 0;
  if (!is_greedy && args.top_k - 1 < logits.walk.count() - 1)
    least = row.CutOff(least, false, args.top_k);
  if (!is_greedy && args.top_p < 1)
    least = row.CutOff(least, true, spec_share_of_weight(row.WeightFrom(least), args.top_p));
  const uint64_t point = is_greedy ? 0 : random % row.WeightFrom(least);
  uint64_t before = 0;
  size_t drawn = 0;
  row.ForEachToken({least, row.top()}, !is_greedy, [&](size_t token, uint32_t, uint32_t weight) {
    if (before <= point) drawn = token;
    before += weight;
  });
  return static_cast<int32_t>(drawn);
}

}  // namespace

SOFTHALF_TWIN(DrawToken);

template <>
void Compute(const softhalf_context& context, const softhalf_sample_args& args,
             const op::Sample& call) {
  const uint32_t last = 1U << (args.logits.rank - 1);
  const Lines<const void> logits(args.logits, call.logits, AxisOrder::RowMajor(args.logits, ~last),
                                 AxisOrder::RowMajor(args.logits, last));
  const size_t rows = logits.across.count();
  const size_t tasks =
      TaskCount(context.threads, rows, DivideUp(kElementsPerTask / 8, logits.along.count()));
  RunTasks(context, tasks, [&](size_t task) {
    Generator first(args.counter), second(args.counter, true);
    const Range share = Partition(rows, tasks, task);
    for (size_t row = share.begin; row < share.end; ++row) {
      const uint64_t random = uint64_t{first.Word(row)} << 32 | second.Word(row);
      const int32_t token = Exactly<DrawToken>(args, logits.Columns(row).Column(0), random);
      PutIndex(args.token_dtype, call.tokens, row, token);
    }
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL
