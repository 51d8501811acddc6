// The steps of attention on panels of queries, for prefill and the backward pass.
//
// Each lane is a query, and each row of a panel is a key or a column of the head. So a sum over
// keys is a chain of vector adds, nothing is reduced across lanes, and K and V are never
// transposed. Lanes past the last query hold arbitrary numbers.
#ifndef SOFTHALF_OPS_ATTENTION_PANELS_H_
#define SOFTHALF_OPS_ATTENTION_PANELS_H_

#include "ops/attention/scores.h"
#include "ops/attention/slow_path.h"
#include "simd/transpose.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

constexpr size_t kPanelVectors = kPanelWidth / kLanes;

// Keys are widened this many at a time, so that they stay in the first-level cache.
constexpr size_t kChunkKeys = RoundUp(48, Tile::kRows);

// One panel after another, each of `rows` rows: the transpose of a block of queries.
struct QueryPanels {
  // The one that starts `offset` queries into the block.
  SOFTHALF_INLINE Panel At(size_t offset) const { return {data + offset * rows, kPanelWidth}; }

  float* data;
  size_t rows;
};

void TransposeToPanels(const InputRows& from, Range queries, const QueryPanels& to);

// Writes a panel's lanes to the rows `queries`.
void StoreTransposed(Panel from, Range queries, bool flush_tiny, const OutputRows& to);

// Widens rows, and pads them with +0 to whole vectors. Returns whether all their values are finite.
bool WidenRows(const InputRows& source, Range rows, Panel to);

constexpr Terms TermsOf(softhalf_dtype a, softhalf_dtype b) {
  return a != SOFTHALF_FP32 && b != SOFTHALF_FP32 ? Terms::kExact : Terms::kRounded;
}

// For products of `dtype` values and weights whose mantissas were rounded for them.
constexpr Terms WeightedTerms(softhalf_dtype dtype) { return TermsOf(dtype, dtype); }

// A panel of queries and some keys.
struct ScoreTile {
  Range queries, keys;
};

// Writes a row of logits for each key, from the widened keys and the transposed queries. `spare` is
// a panel's worth of memory for each key, if there is a bias. `slopes` is the same, for CapSoftly.
void ComputeLogits(const Head& head, const ScoreTile& tile, Panel k, Panel q, float* spare,
                   Panel logits, bool slow, bool in_range = false, float* slopes = nullptr);

// Calls body(row, lane) for the first lane of each vector in a panel.
template <class Body>
SOFTHALF_INLINE void ForEachInPanel(size_t rows, const Body& body) {
  for (size_t row = 0; row < rows; ++row) {
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kPanelVectors; ++v) body(row, v * kLanes);
  }
}

// Replaces each vector x of a panel by change(x, row, lane).
template <class Change>
SOFTHALF_INLINE void UpdatePanel(Panel panel, size_t rows, const Change& change) {
  ForEachInPanel(rows, [&](size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
    float* const at = panel.Row(row) + lane;
    StoreFloats(change(LoadFloats(at), row, lane), at);
  });
}

// Reads panels across: calls body(lane, row, count, x) with `count` of a lane's values from `row`
// on. For each row, the lanes come in order. They start at the edge of a panel.
template <class Body>
SOFTHALF_INLINE void ForEachLane(Panel from, size_t rows, Range lanes, const Body& body) {
  ForEachVector(rows, [&](size_t row, size_t count) SOFTHALF_INLINE_LAMBDA {
    const LanePointers lines(At(SOFTHALF_FP32, from.Row(row), 0), from.stride * sizeof(float),
                             count);
    for (size_t lane = lanes.begin; lane < lanes.end; lane += TransposeStep(SOFTHALF_FP32)) {
      ForEachTransposed<SOFTHALF_FP32>(lines, lane, [&](size_t i, Floats x) SOFTHALF_INLINE_LAMBDA {
        if (lane + i < lanes.end) body(lane + i, row, count, x);
      });
    }
  });
}

// A value for each query of a panel, held in registers.
class PerQuery {
 public:
  SOFTHALF_INLINE explicit PerQuery(const float* from) {
    ForEachInPanel(1, [&](size_t, size_t lane)
                          SOFTHALF_INLINE_LAMBDA { (*this)[lane] = LoadFloats(from + lane); });
  }
  SOFTHALF_INLINE Floats& operator[](size_t lane) { return vectors_[lane / kLanes]; }
  SOFTHALF_INLINE void Save(float* to) {
    ForEachInPanel(1, [&](size_t, size_t lane)
                          SOFTHALF_INLINE_LAMBDA { StoreFloats((*this)[lane], to + lane); });
  }

 private:
  Floats vectors_[kPanelVectors];
};

// Calls body(offset, tile) for each panel of a block that sees some of `keys`. `offset` counts
// queries from the start of the block, and the tile ends with the last key that the panel sees.
template <class Body>
SOFTHALF_INLINE void ForEachScoreTile(const Head& head, Range block, Range keys, const Body& body) {
  ForEachPiece(block, kPanelWidth, [&](Range queries) SOFTHALF_INLINE_LAMBDA {
    const Range seen = Intersection(keys, head.KeysFor(queries.end - 1));
    if (Count(seen) > 0) body(queries.begin - block.begin, ScoreTile{queries, seen});
  });
}

// The queries in a block: whole panels, about `most`, and few enough to give each task a block.
size_t BlockQueries(const Problem& problem, size_t most, size_t tasks);

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_PANELS_H_
