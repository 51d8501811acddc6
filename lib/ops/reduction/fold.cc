#include "ops/reduction/fold.h"

#include "loops/chunks.h"
#include "loops/slow_path.h"
#include "simd/functions.h"
#include "simd/sums.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

constexpr size_t kRound = SPEC_REDUCE_ROUND, kBlock = SPEC_REDUCE_BLOCK, kPartials = SPEC_ROW_LANES;
constexpr bool kHasVectors = kLanes > 1 && !SOFTHALF_COMPACT;

constexpr bool IsSum(Term term) { return term < Term::kLargest; }

// The other terms are unsigned integers, of which the largest wins. So +0 is neutral for all.
template <Term kTerm>
SOFTHALF_INLINE Floats Merge(Floats a, Floats b) {
  return IsSum(kTerm) ? a + b : AsFloats(hn::Max(AsBits(a), AsBits(b)));
}

// `rank` counts down through a block.
template <Term kTerm>
SOFTHALF_INLINE Floats TermOf(Floats x, [[maybe_unused]] Floats dy, [[maybe_unused]] Floats centre,
                              [[maybe_unused]] Floats scale, [[maybe_unused]] Bits rank) {
  if constexpr (kTerm == Term::kValue) return x;
  if constexpr (kTerm == Term::kDistance) return x - centre;
  if constexpr (kTerm == Term::kSquare) return ((x - centre) * scale) * ((x - centre) * scale);
  if constexpr (kTerm == Term::kProduct) return dy * ((x - centre) * scale);
  if constexpr (kTerm == Term::kExp) return Exp<kWatched>(x - centre);
  if constexpr (kTerm == Term::kLargest) return AsFloats(OrderKey(x));
  if constexpr (kTerm == Term::kSmallest) return AsFloats(OrderKey(x ^ Pattern(SPEC_SIGN)));
  return hn::IfThenElseZero(hn::Or(x == centre, hn::IsNaN(x)), AsFloats(rank));
}

// Calls body(x dtype, dy dtype), with constants where that pays.
template <Term kTerm, class Body>
SOFTHALF_INLINE void WithTypes(softhalf_dtype x, [[maybe_unused]] softhalf_dtype dy,
                               const Body& body) {
  if constexpr (kTerm == Term::kProduct) {
    WithDtypes(body, x, dy);
  } else {
    WithConstant(x, [&](auto dtype) SOFTHALF_INLINE_LAMBDA { body(dtype, dtype); });
  }
}

// Some elements of a line, which are whole rounds unless they end the block.
struct Stretch {
  Source x, dy;
  size_t count, rank;
  float centre, scale;
};

template <Term kTerm>
SOFTHALF_INLINE void AddStretch(const Stretch& line, Floats (&partials)[kSlots]) {
  const auto term = [&](auto x_dtype, auto dy_dtype, size_t i,
                        size_t lanes) SOFTHALF_INLINE_LAMBDA {
    const Floats dy = kTerm == Term::kProduct ? Load(dy_dtype, line.dy.data, i, lanes) : Zeros();
    const Bits rank = SplatBits(static_cast<uint32_t>(line.rank - i)) - hn::Iota(BitsTag(), 0);
    return TermOf<kTerm>(Load(x_dtype, line.x.data, i, lanes), dy, Splat(line.centre),
                         Splat(line.scale), rank);
  };
  const auto add_round = [&](const auto& at) SOFTHALF_INLINE_LAMBDA {
    const auto add = [&](size_t slot) SOFTHALF_INLINE_LAMBDA {
      const size_t i = slot * kLanes;
      const Floats low = Merge<kTerm>(at(i), at(i + kPartials));
      const Floats high = Merge<kTerm>(at(i + 2 * kPartials), at(i + 3 * kPartials));
      partials[slot] = Merge<kTerm>(partials[slot], Merge<kTerm>(low, high));
    };
    if constexpr (kHasVectors) {
      SOFTHALF_UNROLL
      for (size_t slot = 0; slot < kSlots; ++slot) add(slot);
    } else {
      for (size_t slot = 0; slot < kSlots; ++slot) add(slot);
    }
  };
  size_t done = 0;
  if constexpr (kHasVectors) {
    WithTypes<kTerm>(line.x.dtype, line.dy.dtype,
                     [&](auto x_dtype, auto dy_dtype) SOFTHALF_INLINE_LAMBDA {
                       for (; done + kRound <= line.count; done += kRound) {
                         PrefetchStrip(x_dtype, line.x.data, done, kChunkAhead);
                         PrefetchStrip(x_dtype, line.x.data, done + kRound / 2, kChunkAhead);
                         add_round([&](size_t i) SOFTHALF_INLINE_LAMBDA {
                           return term(x_dtype, dy_dtype, done + i, kLanes);
                         });
                       }
                     });
  }
  for (; done < line.count; done += kRound) {
    float terms[kRound];
    for (size_t i = 0; i < kRound; i += kLanes) {
      const size_t lanes = Min(line.count - Min(done + i, line.count), kLanes);
      const Floats x = lanes > 0 ? term(line.x.dtype, line.dy.dtype, done + i, lanes) : Zeros();
      StoreFloats(hn::IfThenElseZero(hn::FirstN(FloatTag(), lanes), x), terms + i);
    }
    add_round([&](size_t i) SOFTHALF_INLINE_LAMBDA { return LoadFloats(terms + i); });
  }
}

// The extremes of 16-bit values, and any NaN, are among those of their patterns as integers: the
// largest signed one, the smallest signed one, and the largest unsigned one. Those need no
// widening. It takes whole rounds off the start of the line.
template <Term kTerm, class Tag = hn::Repartition<int16_t, FloatTag> >
SOFTHALF_INLINE void SkimExtremes(Stretch& line, Floats& partial) {
  if (line.x.dtype == SOFTHALF_FP32 || line.count < 2 * kRound) return;
  const Tag tag;
  const auto* const patterns = static_cast<const int16_t*>(line.x.data);
  const auto sign = hn::Set(tag, INT16_MIN);
  auto most = hn::LoadU(tag, patterns), least = most, most_unsigned = most ^ sign;
  const size_t whole = RoundDown(line.count, kRound);
  for (size_t done = 0; done < whole; done += kRound) {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kRound; i += 4 * kLanes) {
      const auto a = hn::LoadU(tag, patterns + done + i),
                 b = hn::LoadU(tag, patterns + done + i + 2 * kLanes);
      most = hn::Max(most, hn::Max(a, b));
      least = hn::Min(least, hn::Min(a, b));
      most_unsigned = hn::Max(most_unsigned, hn::Max(a ^ sign, b ^ sign));
    }
  }
  int16_t found[6 * kLanes];
  hn::StoreU(most, tag, found);
  hn::StoreU(least, tag, found + 2 * kLanes);
  hn::StoreU(most_unsigned ^ sign, tag, found + 4 * kLanes);
  for (size_t i = 0; i < 6 * kLanes; i += kLanes) {
    partial = Merge<kTerm>(partial, TermOf<kTerm>(Load(line.x.dtype, found, i), Zeros(), Zeros(),
                                                  Zeros(), SplatBits(0)));
  }
  line.x = line.x.From(whole);
  line.count -= whole;
}

constexpr size_t kStaged = kIsFrugal ? kRound : 8 * kRound;

// How much of a range to take next: whole rounds where they lie, or what a stage holds.
size_t StretchLength(const Walk& walk, Range rest) {
  const size_t left = walk.stride() == 1 ? walk.LeftInRun(rest.begin) : 0;
  if (left >= Count(rest)) return Count(rest);
  if (left >= 4 * kRound) return RoundDown(left, kRound);
  const bool has_long_runs = walk.stride() == 1 && walk.run() >= kStaged;
  return Min(Count(rest), has_long_runs ? Min(RoundUp(left, kRound), kStaged) : kStaged);
}

Source ReadLine(const Sheet<const void>& sheet, size_t line, Range range, float* stage) {
  const Walk& walk = *sheet.rows;
  if (walk.stride() == 1 && walk.LeftInRun(range.begin) >= Count(range))
    return {sheet.dtype,
            At(sheet.dtype, sheet.data, line * sheet.col_stride + walk.OffsetOf(range.begin)), 0};
  GatherStream(sheet.Column(line), range, stage);
  return {sheet.dtype, stage, 0};
}

template <Term kTerm>
SOFTHALF_NOINLINE void FoldAlong(const Fold& fold, size_t first_line, Range block, float* results) {
  constexpr bool kHasDy = kTerm == Term::kProduct;
  alignas(kStageAlignment) float stages[kHasDy ? 2 : 1][kStaged];
  for (size_t line = first_line; line < fold.lines; ++line) {
    Floats partials[kSlots];
    SOFTHALF_UNROLL
    for (Floats& partial : partials) partial = Zeros();
    for (Range rest = block; rest.begin < block.end; rest = {rest.end, block.end}) {
      size_t count = StretchLength(*fold.x.rows, rest);
      if (kHasDy) count = Min(count, StretchLength(*fold.dy.rows, rest));
      rest.end = rest.begin + count;
      const Source dy = kHasDy ? ReadLine(fold.dy, line, rest, stages[size_t{kHasDy}]) : Source{};
      Stretch stretch = {ReadLine(fold.x, line, rest, stages[0]),
                         dy,
                         count,
                         kBlock - (rest.begin - block.begin),
                         fold.centres[line],
                         fold.scales[line]};
      if constexpr (kHasVectors && (kTerm == Term::kLargest || kTerm == Term::kSmallest))
        SkimExtremes<kTerm>(stretch, partials[0]);
      AddStretch<kTerm>(stretch, partials);
    }
    const auto merge = [](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return Merge<kTerm>(a, b); };
    MergeSlots(partials, merge);
    Store(SOFTHALF_FP32, Halve(partials[0], LaneExchange(), merge), results, line, 1);
  }
}

// For lines of a few rounds that follow each other without gaps, but not for the last. A line's
// last vector reaches into the next one, and is masked.
template <Term kTerm>
SOFTHALF_NOINLINE void FoldShort(const Fold& fold, size_t lines, float* results) {
  // GCC 7 crashes if these are const.
  size_t length = fold.x.rows->count(), whole = RoundDown(length - 1, kRound),
         last = (length - whole - 1) / kLanes;
  Mask tail = hn::FirstN(FloatTag(), length - whole - last * kLanes);
  const auto merge = [](Floats a, Floats b) SOFTHALF_INLINE_LAMBDA { return Merge<kTerm>(a, b); };
  const void *const x = fold.x.data, *const dy = fold.dy.data;
  WithConstant(fold.x.dtype, [&](auto dtype) SOFTHALF_INLINE_LAMBDA {
    for (size_t line = 0, at = 0; line < lines; ++line, at += length) {
      const Floats centre = Splat(fold.centres[line]), scale = Splat(fold.scales[line]);
      const auto term = [&](size_t i) SOFTHALF_INLINE_LAMBDA {
        return TermOf<kTerm>(Load(dtype, x, at + i),
                             kTerm == Term::kProduct ? Load(dtype, dy, at + i) : Zeros(), centre,
                             scale, SplatBits(0));
      };
      Floats partials[kSlots];
      const auto add_round = [&](const auto& vector) SOFTHALF_INLINE_LAMBDA {
        SOFTHALF_UNROLL
        for (size_t v = 0; v < kSlots; ++v)
          partials[v] =
              merge(partials[v], merge(merge(vector(v), vector(v + kSlots)),
                                       merge(vector(v + 2 * kSlots), vector(v + 3 * kSlots))));
      };
      SOFTHALF_UNROLL
      for (Floats& partial : partials) partial = Zeros();
      for (size_t done = 0; done < whole; done += kRound)
        add_round([&](size_t v) SOFTHALF_INLINE_LAMBDA { return term(done + v * kLanes); });
      add_round([&](size_t v) SOFTHALF_INLINE_LAMBDA {
        if (v > last) return Zeros();
        const Floats t = term(whole + v * kLanes);
        return v == last ? hn::IfThenElseZero(tail, t) : t;
      });
      MergeSlots(partials, merge);
      results[line] = hn::GetLane(Halve(partials[0], LaneExchange(), merge));
    }
  });
}

// A block of at most half a round needs fewer partial sums: the four terms of each then take the
// first steps of the halving, in which term 0 meets term 2 first.
[[maybe_unused]] constexpr size_t PartialsFor(size_t count) {
  size_t partials = 1;
  while (partials < kPartials && 4 * partials < count) partials *= 2;
  return partials;
}

// One round of some adjacent lines, which fill whole vectors. Each partial sum is a row.
struct Round {
  const char *x[kRound], *dy[kRound];
  softhalf_dtype x_dtype, dy_dtype;
  size_t count, rank, width;
  size_t partials;  // see PartialsFor
  size_t ahead;     // from a row to one that comes soon, in bytes
  const float *centres, *scales;
};

template <Term kTerm>
SOFTHALF_INLINE void AddRound(const Round& round, float* partials) {
  WithTypes<kTerm>(
      round.x_dtype, round.dy_dtype, [&](auto x_dtype, auto dy_dtype) SOFTHALF_INLINE_LAMBDA {
        const size_t count = round.count, width = round.width, ahead = round.ahead;
        const bool is_first = round.rank == kBlock;
        const size_t spacing = round.partials;
        for (size_t slot = 0; slot < Min(count, spacing); ++slot, partials += width) {
          size_t terms = 0, rows[4];
          for (size_t t = 0; t < 4; ++t) {
            const bool exists = slot + t * spacing < count;
            rows[t] = exists ? slot + t * spacing : slot;
            terms += exists ? 1 : 0;
          }
          if (spacing < kPartials && terms > 2) {
            rows[1] += spacing;
            rows[2] -= spacing;
          }
          const char *x[4], *dy[4];
          SOFTHALF_UNROLL
          for (size_t t = 0; t < 4; ++t) {
            x[t] = round.x[rows[t]];
            dy[t] = kTerm == Term::kProduct ? round.dy[rows[t]] : nullptr;
            for (size_t at = 0; ahead > 0 && at < width * SizeOf(x_dtype); at += kCacheLine)
              Prefetch(x[t], ahead + at);
          }
          for (size_t j = 0; j < width; j += kLanes) {
            const Floats centre = LoadFloats(round.centres + j),
                         scale = LoadFloats(round.scales + j);
            const auto term = [&](size_t t) SOFTHALF_INLINE_LAMBDA {
              return TermOf<kTerm>(Load(x_dtype, x[t], j),
                                   kTerm == Term::kProduct ? Load(dy_dtype, dy[t], j) : Zeros(),
                                   centre, scale,
                                   SplatBits(static_cast<uint32_t>(round.rank - rows[t])));
            };
            Floats sum = term(0);
            if (terms > 1) sum = Merge<kTerm>(sum, term(1));
            if (terms > 2)
              sum = Merge<kTerm>(sum, Merge<kTerm>(term(2), terms > 3 ? term(3) : Zeros()));
            StoreFloats(Merge<kTerm>(is_first ? Zeros() : LoadFloats(partials + j), sum),
                        partials + j);
          }
        }
      });
}

// Finds the rows of a round: where they lie, or on a stage if one is given. Returns their dtype.
[[maybe_unused]] softhalf_dtype FindRows(const Sheet<const void>& sheet, Range rows, size_t cols,
                                         float* stage, const char** found) {
  if (stage != nullptr) {
    const size_t pitch = RoundUp(cols, kLanes);
    LoadSheet(sheet, rows, cols, stage, pitch);
    for (size_t i = 0; i < Count(rows); ++i) found[i] = At(SOFTHALF_FP32, stage, i * pitch);
    return SOFTHALF_FP32;
  }
  const size_t step = sheet.rows->stride() * SizeOf(sheet.dtype);
  sheet.rows->ForEachRun(rows, [&](size_t done, size_t offset, size_t length) {
    const char* const first = At(sheet.dtype, sheet.data, offset);
    for (size_t i = 0; i < length; ++i) found[done + i] = first + i * step;
  });
  return sheet.dtype;
}

template <Term kTerm>
SOFTHALF_NOINLINE void FoldAcross(const Fold& fold, Range block, float* results) {
  constexpr bool kHasDy = kTerm == Term::kProduct;
  // Lines that are read where they lie need only partial sums. Others leave most of it to a stage.
  constexpr size_t kFloats = kPartials * kMostLines, kStageFloats = kFloats / 4 * 3;
  alignas(kStageAlignment) float memory[kFloats];
  float* const stage = memory + (kFloats - kStageFloats);
  const size_t staged_lines =
      RoundDown(Min((kFloats - kStageFloats) / PartialsFor(Count(block)),
                    kStageFloats / (kHasDy ? 2 : 1) / Min(Max(Count(block), 1), kRound)),
                kLanes);
  const bool is_contiguous = fold.x.col_stride == 1 && (!kHasDy || fold.dy.col_stride == 1);
  Round round;
  round.partials = PartialsFor(Count(block));
  for (size_t line = 0, lines = 0; line < fold.lines; line += lines) {
    const size_t left = fold.lines - line;
    const bool is_direct = is_contiguous && left >= kLanes;
    lines = is_direct ? RoundDown(left, kLanes) : Min(left, staged_lines);
    round.width = RoundUp(lines, kLanes);
    const size_t next = Count(block) > kRound ? kRound * fold.x.rows->stride() : 2 * lines;
    round.ahead = is_direct ? next * SizeOf(fold.x.dtype) : 0;
    round.centres = fold.centres.values + line;
    round.scales = fold.scales.values + line;
    ForEachPiece(block, kRound, [&](Range rows) SOFTHALF_INLINE_LAMBDA {
      round.count = Count(rows);
      round.rank = kBlock - (rows.begin - block.begin);
      round.x_dtype =
          FindRows(fold.x.From(line), rows, lines, is_direct ? nullptr : stage, round.x);
      round.dy_dtype = !kHasDy ? softhalf_dtype{SOFTHALF_NONE}
                               : FindRows(fold.dy.From(line), rows, lines,
                                          is_direct ? nullptr : stage + kStageFloats / 2, round.dy);
      AddRound<kTerm>(round, memory);
    });
    // Partial sums that got no term are left out.
    for (size_t half = kPartials / 2, used = Min(Count(block), round.partials); half > 0;
         half /= 2) {
      for (size_t i = 0; used > half && i < (used - half) * round.width; i += kLanes)
        StoreFloats(
            Merge<kTerm>(LoadFloats(memory + i), LoadFloats(memory + half * round.width + i)),
            memory + i);
      used = Min(used, half);
    }
    __builtin_memcpy(results + line, memory, lines * sizeof *results);
  }
}

[[maybe_unused]] bool IsShort(const Sheet<const void>& x) {
  const Walk& line = *x.rows;
  return line.stride() == 1 && line.run() == line.count() && x.col_stride == line.count() &&
         line.count() > 2 * kLanes && line.count() <= 8 * kRound;
}

bool IsFoldedAcross(const Sheet<const void>& x, size_t lines) {
  return kHasVectors && GoesAcross(lines, x.col_stride, *x.rows, kRound);
}

template <Term kTerm = Term::kValue>
SOFTHALF_INLINE void FoldWithTerm(const Fold& fold, Range block, float* results) {
  if constexpr (kTerm != Term::kMatch) {
    constexpr auto kNext = static_cast<Term>(static_cast<int>(kTerm) + 1);
    if (fold.term != kTerm) return FoldWithTerm<kNext>(fold, block, results);
  }
  if constexpr (kHasVectors && kTerm < Term::kExp) {
    if (IsShort(fold.x) &&
        (kTerm != Term::kProduct || (IsShort(fold.dy) && fold.dy.dtype == fold.x.dtype))) {
      FoldShort<kTerm>(fold, fold.lines - 1, results);
      return FoldAlong<kTerm>(fold, fold.lines - 1, block, results);
    }
  }
  if constexpr (kHasVectors) {
    if (IsFoldedAcross(fold.x, fold.lines)) return FoldAcross<kTerm>(fold, block, results);
  }
  FoldAlong<kTerm>(fold, 0, block, results);
}

// Results that are no sums travel as the patterns of floats.
void FoldBlock(const Fold& fold, Range block, float* results) {
  FoldWithTerm(fold, block, results);
}

// spec_value_of_key, unless the results are sums.
void FinishExtremes(const Fold& fold, PerLine& results) {
  const Bits sign = SplatBits(fold.term == Term::kSmallest ? SPEC_SIGN : 0);
  for (size_t i = 0; !IsSum(fold.term) && i < fold.lines; i += kLanes) {
    const Bits bits = AsBits(LoadFloats(&results[i])) + SplatBits(SPEC_KEY_OFFSET);
    const Bits positive = hn::BitCast(BitsTag(), hn::ShiftRight<31>(hn::BitCast(IntTag(), bits)));
    StoreFloats(AsFloats(bits ^ (hn::Not(positive) | SplatBits(SPEC_SIGN)) ^ sign), &results[i]);
  }
}

uint32_t PatternAt(const float* value) {
  uint32_t bits = 0;
  __builtin_memcpy(&bits, value, sizeof bits);
  return bits;
}

}  // namespace

SOFTHALF_TWIN(FoldBlock);

void FoldLines(const softhalf_context& context, const Fold& fold, PerLine& results) {
  const size_t length = fold.x.rows->count(), lines = fold.lines;
  if (length - 1 < kBlock) {
    Exactly<FoldBlock>(fold, Range{0, length}, &results[0]);
    return FinishExtremes(fold, results);
  }
  // The results of some blocks wait here, so that they are added in order.
  constexpr size_t kWaiting = kIsFrugal ? kMostLines : 2 * kMostLines;
  float waiting[kWaiting];
  spec_sum sums[kMostLines];
  uint32_t keys[kMostLines];
  for (size_t i = 0; i < lines; ++i) {
    sums[i] = {0, 0};
    keys[i] = 0;
  }
  ForEachPiece({0, DivideUp(length, kBlock)}, kWaiting / Max(lines, 1), [&](Range blocks) {
    const size_t tasks = TaskCount(context.threads, Count(blocks),
                                   DivideUp(kElementsPerTask, kBlock * Max(lines, 1)));
    RunTasks(context, tasks, [&](size_t task) {
      const Range share = Partition(Count(blocks), tasks, task);
      for (size_t i = share.begin; i < share.end; ++i) {
        const size_t first = (blocks.begin + i) * kBlock;
        Exactly<FoldBlock>(fold, Range{first, Min(first + kBlock, length)}, waiting + i * lines);
      }
    });
    for (const float* found = waiting; found < waiting + Count(blocks) * lines; found += lines) {
      for (size_t i = 0; IsSum(fold.term) && i < lines; ++i)
        sums[i] = spec_sum_add(sums[i], found[i]);
      for (size_t i = 0; !IsSum(fold.term) && i < lines; ++i) {
        // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): `lines` keys are set
        keys[i] = PatternAt(found + i) > keys[i] ? PatternAt(found + i) : keys[i];
      }
    }
  });
  if (IsSum(fold.term)) {
    for (size_t i = 0; i < lines; ++i) results[i] = spec_sum_result(sums[i]);
  } else {
    __builtin_memcpy(results.values, keys, lines * sizeof *keys);
  }
  FinishExtremes(fold, results);
}

void FindCentres(const Fold& fold, size_t* indices) {
  const size_t length = fold.x.rows->count();
  for (size_t first = 0, left = fold.lines; left > 0; first += kBlock) {
    float ranks[kMostLines];
    Exactly<FoldBlock>(fold, Range{first, Min(first + kBlock, length)}, &ranks[0]);
    for (size_t i = 0; i < fold.lines; ++i) {
      if (first > 0 && indices[i] < first) continue;
      indices[i] = first + kBlock - PatternAt(ranks + i);
      left -= PatternAt(ranks + i) != 0 ? 1 : 0;
    }
  }
}

size_t LinesAtOnce(const Sheet<const void>& x, size_t lines) {
  constexpr size_t kCachedElements = 8192;
  if (IsFoldedAcross(x, lines)) return kMostLines;
  return Max(Min(kCachedElements / Max(x.rows->count(), 1), kMostLines), 1);
}

}  // namespace softhalf::SOFTHALF_LEVEL
