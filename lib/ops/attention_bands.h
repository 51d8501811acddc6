// The steps of attention on bands of queries, for the blocked forward pass and the backward one.
//
// Each lane is a query, and each row of a band is a key or a column of the head. So a sum over
// keys is a chain of vector adds, nothing is reduced across lanes, and K and V are never
// transposed. Lanes past the last query hold arbitrary numbers.
#ifndef SOFTHALF_OPS_ATTENTION_BANDS_H_
#define SOFTHALF_OPS_ATTENTION_BANDS_H_

#include "ops/attention_chains.h"
#include "ops/attention_problem.h"
#include "simd/transpose.h"

namespace softhalf::SOFTHALF_LEVEL::attention {

constexpr size_t kBandVectors = kBand / kLanes;

// Keys are widened this many at a time, so that they stay in the first-level cache.
constexpr size_t kChunkKeys = RoundUp(48, Tile::kRows);

// One band after another, each of `rows` rows: the transpose of a block of queries.
struct Bands {
  // The one that starts `offset` queries into the block.
  SOFTHALF_INLINE Band At(size_t offset) const { return {data + offset * rows, kBand}; }

  float* data;
  size_t rows;
};

void TransposeToBands(const InputRows& from, Range queries, const Bands& to);

// Writes a band's lanes to the rows `queries`.
void StoreTransposed(Band from, Range queries, bool flush_tiny, const OutputRows& to);

// Widens rows, and pads them with +0 to whole vectors. Returns whether all their values are finite.
bool WidenRows(const InputRows& source, Range rows, Band to);

constexpr Terms TermsOf(softhalf_dtype a, softhalf_dtype b) {
  return a != SOFTHALF_FP32 && b != SOFTHALF_FP32 ? Terms::kExact : Terms::kRounded;
}

// For products of `dtype` values and weights that were shortened for them.
constexpr Terms WeightedTerms(softhalf_dtype dtype, bool all_finite, Terms otherwise) {
  if (!all_finite) return otherwise;
  return dtype == SOFTHALF_FP32 ? Terms::kRounded : Terms::kExact;
}

// A band of queries and some keys.
struct Patch {
  Range queries, keys;
};

// Writes a row of logits for each key, from the widened keys and the transposed queries. `spare` is
// a band's worth of memory for each key, if there is a bias.
void ComputeLogits(const Head& head, const Patch& patch, Band k, Band q, float* spare, Band logits);

// Calls body(row, lane) for the first lane of each vector in a band.
template <class Body>
SOFTHALF_INLINE void ForEachInBand(size_t rows, const Body& body) {
  for (size_t row = 0; row < rows; ++row) {
    SOFTHALF_UNROLL
    for (size_t v = 0; v < kBandVectors; ++v) body(row, v * kLanes);
  }
}

// Replaces each vector x of a band by change(x, row, lane).
template <class Change>
SOFTHALF_INLINE void UpdateBand(Band band, size_t rows, const Change& change) {
  ForEachInBand(rows, [&](size_t row, size_t lane) SOFTHALF_INLINE_LAMBDA {
    float* const at = band.Row(row) + lane;
    StoreFloats(change(LoadFloats(at), row, lane), at);
  });
}

// Reads bands across: calls body(lane, row, count, x) with `count` of a lane's values from `row`
// on. For each row, the lanes come in order. They start at the edge of a band.
template <class Body>
SOFTHALF_INLINE void ForEachLane(Band from, size_t rows, Range lanes, const Body& body) {
  ForEachVector(rows, [&](size_t row, size_t count) SOFTHALF_INLINE_LAMBDA {
    const Lines lines(At(SOFTHALF_FP32, from.Row(row), 0), from.stride * sizeof(float), count);
    for (size_t lane = lanes.begin; lane < lanes.end; lane += TransposeStep(SOFTHALF_FP32)) {
      ForEachTransposed<SOFTHALF_FP32>(lines, lane, [&](size_t i, Floats x) SOFTHALF_INLINE_LAMBDA {
        if (lane + i < lanes.end) body(lane + i, row, count, x);
      });
    }
  });
}

// A value for each query of a band, held in registers.
class PerQuery {
 public:
  SOFTHALF_INLINE explicit PerQuery(const float* from) {
    ForEachInBand(1, [&](size_t, size_t lane)
                         SOFTHALF_INLINE_LAMBDA { (*this)[lane] = LoadFloats(from + lane); });
  }
  SOFTHALF_INLINE Floats& operator[](size_t lane) { return vectors_[lane / kLanes]; }
  SOFTHALF_INLINE void Save(float* to) {
    ForEachInBand(1, [&](size_t, size_t lane)
                         SOFTHALF_INLINE_LAMBDA { StoreFloats((*this)[lane], to + lane); });
  }

 private:
  Floats vectors_[kBandVectors];
};

// Calls body(offset, patch) for each band of a block that sees some of `keys`. `offset` counts
// queries from the start of the block, and the patch ends with the last key that the band sees.
template <class Body>
SOFTHALF_INLINE void ForEachPatch(const Head& head, Range block, Range keys, const Body& body) {
  ForEachPiece(block, kBand, [&](Range queries) SOFTHALF_INLINE_LAMBDA {
    const Range seen = Within(keys, head.KeysFor(queries.end - 1));
    if (Count(seen) > 0) body(queries.begin - block.begin, Patch{queries, seen});
  });
}

// The queries in a block: whole bands, about `most`, and few enough to give each task a block.
size_t BlockQueries(const Problem& problem, size_t most, size_t tasks);

}  // namespace softhalf::SOFTHALF_LEVEL::attention

#endif  // SOFTHALF_OPS_ATTENTION_BANDS_H_
