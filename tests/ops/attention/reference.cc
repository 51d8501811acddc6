#include "ops/attention/reference.h"

#include "reference/tensors.h"
#include "spec/activations.h"
#include "spec/attention.h"

namespace reference {
namespace {

struct Row {
  size_t sequence, head, row;
};

// A dimension of size 1 serves every index.
size_t Start(const softhalf_heads& layout, const Row& at) {
  return (layout.sequences == 1 ? 0 : at.sequence * layout.sequence_stride) +
         (layout.heads == 1 ? 0 : at.head * layout.head_stride) +
         (layout.rows == 1 ? 0 : at.row * layout.row_stride);
}

struct Operand {
  float At(const Row& at, size_t col) const {
    return Get(layout.dtype, data, Start(layout, at) + col);
  }

  const softhalf_heads& layout;
  const void* data;
};

template <class Body>
void ForEachHeadRow(const softhalf_heads& layout, const Body& body) {
  for (size_t sequence = 0; sequence < layout.sequences; ++sequence) {
    for (size_t head = 0; head < layout.heads; ++head) {
      for (size_t row = 0; row < layout.rows; ++row) body(Row{sequence, head, row});
    }
  }
}

float Dot(const Operand& a, const Row& a_row, const Operand& b, const Row& b_row,
          bool may_fuse = true) {
  const bool fused = may_fuse && a.layout.dtype != SOFTHALF_FP32 && b.layout.dtype != SOFTHALF_FP32;
  const size_t a_start = Start(a.layout, a_row), b_start = Start(b.layout, b_row);
  float sum = 0;
  for (size_t i = 0; i < a.layout.cols; ++i) {
    sum = AddTerm(fused, sum, Get(a.layout.dtype, a.data, a_start + i),
                  Get(b.layout.dtype, b.data, b_start + i));
  }
  return sum;
}

float Room(softhalf_dtype a, softhalf_dtype b = SOFTHALF_FP32) {
  if (a == SOFTHALF_FP16 || b == SOFTHALF_FP16) return SPEC_ROOM_FOR_FP16;
  return a == SOFTHALF_BF16 || b == SOFTHALF_BF16 ? SPEC_ROOM_FOR_BF16 : SPEC_NO_ROOM;
}

// Writes finish(sum of weight * row of `factors`) to a row of an output. terms(add) must call
// add(weight, row) for each term in order. Columns go a few at a time, only to save time.
template <class Terms, class Finish>
void PutWeightedSum(const softhalf_heads& layout, void* data, const Row& at, const Operand& factors,
                    const Terms& terms, const Finish& finish) {
  constexpr size_t kColumns = 32;
  const bool fused = factors.layout.dtype != SOFTHALF_FP32;
  for (size_t first = 0; first < layout.cols; first += kColumns) {
    const size_t count = layout.cols - first < kColumns ? layout.cols - first : kColumns;
    float sums[kColumns] = {};
    terms([&](float weight, const Row& row) {
      if (weight == 0) return;
      for (size_t i = 0; i < count; ++i)
        sums[i] = AddTerm(fused, sums[i], weight, factors.At(row, first + i));
    });
    for (size_t i = 0; i < count; ++i)
      Put(layout.dtype, data, Start(layout, at) + first + i, finish(sums[i]));
  }
}

struct Scores {
  size_t Group() const { return q.layout.heads / k.layout.heads; }
  float Scale() const { return spec_attention_scale(scale, static_cast<spec_u32>(q.layout.cols)); }
  Row Key(const Row& query, size_t j) const { return {query.sequence, query.head / Group(), j}; }
  size_t StatisticsAt(const Row& query) const {
    return 2 * ((query.sequence * q.layout.heads + query.head) * q.layout.rows + query.row);
  }

  float Scaled(const Row& query, size_t j) const {
    return Scale() * Dot(q, query, k, Key(query, j));
  }
  spec_point Capped(const Row& query, size_t j) const {
    return spec_tanh(Scaled(query, j) * (1 / soft_cap));
  }

  float Logit(const Row& query, size_t j) const {
    const bool future =
        ((flags & SOFTHALF_CAUSAL) != 0 && j + q.layout.rows > query.row + k.layout.rows) ||
        ((flags & SOFTHALF_CAUSAL_TOP_LEFT) != 0 && j > query.row);
    if (future || (mask.data != nullptr && mask.At(query, j) == 0)) return spec_float(SPEC_HIDDEN);
    const float scaled = soft_cap != 0 ? soft_cap * Capped(query, j).value : Scaled(query, j);
    return bias.data != nullptr ? spec_add_bias(scaled, bias.At(query, j)) : scaled;
  }

  // x, or +0 if dropout drops this score.
  float Kept(const Row& query, size_t j, float x) const {
    const uint64_t index = uint64_t{StatisticsAt(query) / 2} * k.layout.rows + j;
    return dropout != 0 && spec_uniform(WordAt(counter, index)) < dropout ? 0 : x;
  }
  float KeepFactor() const { return spec_keep_factor(dropout); }

  Operand q, k, bias, mask;
  float scale;
  softhalf_flags flags;
  float soft_cap, dropout;
  softhalf_counter counter;
};

template <class Args>
Scores ScoresOf(const Args& args, const void* q, const void* k, const void* bias,
                const void* mask) {
  return {{args.q, q}, {args.k, k},   {args.bias, bias}, {args.mask, mask}, args.scale,
          args.flags,  args.soft_cap, args.dropout,      args.counter};
}

struct Derivatives {
  float P(const Row& query, size_t j) const {
    const float* saved = statistics + scores.StatisticsAt(query);
    return spec_probability(scores.Logit(query, j) - saved[0], spec_divide(1, saved[1]));
  }

  float Dz(const Row& query, size_t j, bool for_bias = false) const {
    const float dy_dot_v =
        scores.Kept(query, j, Dot(dy, query, v, scores.Key(query, j)) * scores.KeepFactor());
    float excess = dy_dot_v - Dot(dy, query, y, query, false);
    if (scores.soft_cap != 0 && !for_bias) excess *= scores.Capped(query, j).slope;
    const spec_u32 tiny = (scores.flags & SOFTHALF_FLUSH_TINY) != 0 ? SPEC_TINY_RESULT : 0;
    return spec_logit_gradient(P(query, j), excess, tiny,
                               Room(scores.q.layout.dtype, scores.k.layout.dtype));
  }

  Scores scores;
  Operand v, y, dy;
  const float* statistics;
};

void BiasGradient(const Derivatives& of, const softhalf_heads& layout, void* dbias) {
  ForEachHeadRow(layout, [&](const Row& at) {
    // The queries that share this row.
    softhalf_heads sharers = of.scores.q.layout;
    if (layout.sequences != 1) sharers.sequences = 1;
    if (layout.heads != 1) sharers.heads = 1;
    if (layout.rows != 1) sharers.rows = 1;
    for (size_t j = 0; j < layout.cols; ++j) {
      float sum = 0;
      ForEachHeadRow(sharers, [&](const Row& step) {
        sum +=
            of.Dz({at.sequence + step.sequence, at.head + step.head, at.row + step.row}, j, true);
      });
      Put(layout.dtype, dbias, Start(layout, at) + j, Flushed(of.scores.flags, sum));
    }
  });
}

}  // namespace

void attention(const softhalf_attention_args& args, const void* q, const void* k, const void* v,
               const void* bias, const void* mask, void* y, float* statistics) {
  const Scores scores = ScoresOf(args, q, k, bias, mask);
  ForEachHeadRow(args.q, [&](const Row& query) {
    float peak = spec_float(SPEC_LEAST_ROW_MAX);
    for (size_t j = 0; j < args.k.rows; ++j) {
      const float logit = scores.Logit(query, j);
      if (logit > peak) peak = logit;
    }
    float sum = 0;
    const auto terms = [&](const auto& add) {
      sum = 0;
      for (size_t j = 0; j < args.k.rows; ++j) {
        const float weight = spec_weight(scores.Logit(query, j) - peak, Room(args.v.dtype));
        sum += weight;
        add(scores.Kept(query, j, weight), scores.Key(query, j));
      }
    };
    PutWeightedSum(args.y, y, query, {args.v, v}, terms, [&](float total) {
      return Flushed(args.flags, spec_weighted_mean(total, sum) * scores.KeepFactor());
    });
    if (statistics == nullptr) return;
    statistics[scores.StatisticsAt(query)] = spec_saved_row_max(peak, sum);
    statistics[scores.StatisticsAt(query) + 1] = sum;
  });
}

void attention_backward(const softhalf_attention_backward_args& args, const void* q, const void* k,
                        const void* v, const void* bias, const void* mask, const void* y,
                        const float* statistics, const void* dy, void* dq, void* dk, void* dv,
                        void* dbias) {
  const Scores scores = ScoresOf(args, q, k, bias, mask);
  const Derivatives of = {scores, {args.v, v}, {args.y, y}, {args.dy, dy}, statistics};
  const auto times = [&](float factor) {
    return [&, factor](float sum) { return Flushed(args.flags, spec_scale_gradient(sum, factor)); };
  };
  const auto scaled = times(scores.Scale());
  ForEachHeadRow(args.q, [&](const Row& query) {
    const auto terms = [&](const auto& add) {
      for (size_t j = 0; j < args.k.rows; ++j) add(of.Dz(query, j), scores.Key(query, j));
    };
    PutWeightedSum(args.dq, dq, query, scores.k, terms, scaled);
  });
  ForEachHeadRow(args.k, [&](const Row& key) {
    const auto over_queries = [&](auto weight) {
      return [&, weight](const auto& add) {
        for (size_t member = 0; member < scores.Group(); ++member) {
          for (size_t i = 0; i < args.q.rows; ++i) {
            const Row query = {key.sequence, key.head * scores.Group() + member, i};
            add(weight(query), query);
          }
        }
      };
    };
    const auto dz = [&](const Row& query) { return of.Dz(query, key.row); };
    const auto p = [&](const Row& query) {
      return scores.Kept(query, key.row,
                         spec_round_mantissa(of.P(query, key.row), Room(args.dy.dtype)));
    };
    PutWeightedSum(args.dk, dk, key, scores.q, over_queries(dz), scaled);
    PutWeightedSum(args.dv, dv, key, of.dy, over_queries(p), times(scores.KeepFactor()));
  });
  if (dbias != nullptr) BiasGradient(of, args.dbias, dbias);
}

}  // namespace reference
