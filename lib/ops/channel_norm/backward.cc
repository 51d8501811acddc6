// The backward pass of a norm. Both dx and the parameters' gradients come from two sums for each
// channel of each sample: of dy, and of dy * n.
#include "ops/channel_norm/sets.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

struct Problem {
  Problem(const softhalf_channel_norm_backward_args& given,
          const op::ChannelNormBackwardBuffers& buffers, bool is_batch)
      : args(given),
        call(buffers),
        x(args.x, args.x, call.x, is_batch),
        dy(args.x, args.dy, call.dy, is_batch),
        dx(args.x, args.dx, call.dx, is_batch),
        sets(args, x, is_batch) {}

  const softhalf_channel_norm_backward_args& args;
  const op::ChannelNormBackwardBuffers& call;
  const Channels<const void> x, dy;
  const Channels<void> dx;
  const Sets sets;
};

// A pair of running sums for each channel, or for each set.
struct Totals {
  void Clear(size_t count) {
    for (size_t i = 0; i < count; ++i) plain[i] = weighed[i] = {0, 0};
  }
  void Add(size_t i, float dy, float dy_n) {
    plain[i] = spec_sum_add(plain[i], dy);
    weighed[i] = spec_sum_add(weighed[i], dy_n);
  }

  spec_sum plain[kMostLines], weighed[kMostLines];
};

class Differentiator {
 public:
  Differentiator(const softhalf_context& context, const Problem& problem)
      : context_(context),
        problem_(problem),
        args_(problem.args),
        call_(problem.call),
        sets_(problem.sets) {}

  // For channels that fit one fold. With `input_too` they are whole sets, and get their dx.
  void FindParameters(Range some, bool input_too) {
    channels_.Clear(Count(some));
    for (size_t sample = 0; sample < sets_.samples; ++sample) {
      Measure(sample, some);
      for (size_t i = 0; i < Count(some); ++i) channels_.Add(i, sums_[i], products_[i]);
      if (input_too) FindInput(sample, some, true);
    }
    const auto store = [&](const spec_sum* totals, const softhalf_tensor& tensor, void* data) {
      if (IsAbsent(tensor)) return;
      for (size_t i = 0; i < Count(some); ++i) sums_[i] = spec_sum_result(totals[i]);
      StoreResults(sums_.values, some, VectorOf(tensor, data), args_.flags);
    };
    store(channels_.weighed, args_.dweight, call_.dweight);
    store(channels_.plain, args_.dbias, call_.dbias);
  }

  // For whole sets.
  void FindInput(size_t sample, Range piece, bool is_measured) {
    if (!IsAbsent(args_.mean)) return FindFrozenInput(piece);
    groups_.Clear(Count(piece) / sets_.size);
    ForEachPiece(piece, kMostLines, [&](Range some) {
      if (!is_measured) Measure(sample, some);
      LoadVector(args_.weight, call_.weight, some, 1, affine_.gains);
      sets_.ForEachSet(piece, some, [&](Range lines, size_t set) {
        spec_sum plain = groups_.plain[set], weighed = groups_.weighed[set];
        for (size_t line = lines.begin; line < lines.end; ++line) {
          plain = spec_sum_add(plain, affine_.gains[line] * sums_[line]);
          weighed = spec_sum_add(weighed, affine_.gains[line] * products_[line]);
        }
        groups_.plain[set] = plain;
        groups_.weighed[set] = weighed;
      });
    });
    ForEachPiece(piece, kMostLines, [&](Range some) {
      if (Count(piece) > kMostLines) {
        LoadStatistics(sample, some);
        LoadVector(args_.weight, call_.weight, some, 1, affine_.gains);
      }
      sets_.ForEachSet(piece, some, [&](Range lines, size_t set) {
        const float inverse = affine_.scales[lines.begin];
        for (size_t line = lines.begin; line < lines.end; ++line) affine_.gains[line] *= inverse;
        Fill(affine_.offsets, lines,
             -(inverse * (spec_sum_result(groups_.plain[set]) / sets_.count)));
        Fill(affine_.slopes, lines,
             inverse * (spec_sum_result(groups_.weighed[set]) / sets_.count));
      });
      ApplyAffine(context_, affine_, problem_.x.Of(sample, some.begin),
                  problem_.dy.Of(sample, some.begin), problem_.dx.Of(sample, some.begin),
                  Count(some), args_.flags);
    });
  }

 private:
  void LoadStatistics(size_t sample, Range some) {
    if (!IsAbsent(args_.mean)) {
      LoadVector(args_.mean, call_.mean, some, 0, affine_.centres);
      return LoadInverses(args_.variance, call_.variance, some, args_.epsilon, affine_.scales);
    }
    const float* const saved = call_.statistics + sets_.StatisticsAt(sample, some.begin);
    sets_.ForEachSet({RoundDown(some.begin, sets_.size), some.end}, some,
                     [&](Range lines, size_t set) {
                       Fill(affine_.centres, lines, saved[2 * set]);
                       Fill(affine_.scales, lines, saved[2 * set + 1]);
                     });
  }

  void Measure(size_t sample, Range some) {
    LoadStatistics(sample, some);
    const Sheet<const void> x = problem_.x.Of(sample, some.begin),
                            dy = problem_.dy.Of(sample, some.begin);
    FoldLines(context_, {Term::kProduct, x, dy, Count(some), affine_.centres, affine_.scales},
              products_);
    FoldLines(context_, {Term::kValue, dy, {}, Count(some), affine_.centres, affine_.scales},
              sums_);
  }

  void FindFrozenInput(Range some) {
    LoadStatistics(0, some);
    LoadVector(args_.weight, call_.weight, some, 1, affine_.gains);
    for (size_t i = 0; i < Count(some); ++i) {
      affine_.scales[i] *= affine_.gains[i];
      affine_.centres[i] = 0;
      affine_.offsets[i] = -0.0f;
    }
    ApplyAffine(context_, affine_, problem_.dy.Of(0, some.begin), {}, problem_.dx.Of(0, some.begin),
                Count(some), args_.flags);
  }

  const softhalf_context& context_;
  const Problem& problem_;
  const softhalf_channel_norm_backward_args& args_;
  const op::ChannelNormBackwardBuffers& call_;
  const Sets& sets_;
  Affine affine_;
  PerLine sums_, products_;
  Totals channels_, groups_;
};

// Not inlined, or two of these large frames could lie on the stack at once.
template <class Body>
SOFTHALF_NOINLINE void RunPieces(const softhalf_context& context, const Problem& problem,
                                 const LineGroups& pieces, Range some, const Body& body) {
  Differentiator differentiator(context, problem);
  for (size_t i = some.begin; i < some.end; ++i) body(differentiator, pieces[i]);
}

void Differentiate(const softhalf_context& context, const Problem& problem) {
  const Sets& sets = problem.sets;
  const bool wants_parameters = !IsAbsent(problem.args.dweight) || !IsAbsent(problem.args.dbias);
  const bool wants_input = !IsAbsent(problem.args.dx);
  // One pass finds all, unless a set is too wide for one fold.
  const bool is_fused = wants_parameters && wants_input && sets.width <= kMostLines;
  const auto share = [&](const LineGroups& pieces, size_t samples, const auto& body) {
    ShareItems(context, pieces.count(), pieces.width() * samples * problem.x.length(),
               [&](const softhalf_context& own, Range some) {
                 RunPieces(own, problem, pieces, some, body);
               });
  };
  if (wants_parameters) {
    share({sets.channels, sets.channels, Min(sets.width, kMostLines)}, sets.samples,
          [&](Differentiator& differentiator, Range some) {
            differentiator.FindParameters(some, is_fused);
          });
  }
  if (!wants_input || is_fused) return;
  share(sets.Pieces(sets.samples), 1, [&](Differentiator& differentiator, Range lines) {
    const size_t first = lines.begin % sets.channels;
    differentiator.FindInput(lines.begin / sets.channels, {first, first + Count(lines)}, false);
  });
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_channel_norm_backward_args& args,
             const op::BatchNormBackward& call) {
  Differentiate(context, {args, call, true});
}

template <>
void Compute(const softhalf_context& context, const softhalf_channel_norm_backward_args& args,
             const op::GroupNormBackward& call) {
  Differentiate(context, {args, call, false});
}

}  // namespace softhalf::SOFTHALF_LEVEL
