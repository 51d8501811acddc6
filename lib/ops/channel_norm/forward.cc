#include "ops/channel_norm/sets.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Turns the inverses in `scales` into the factors of the result, and writes that.
template <class Call>
void WriteResult(const softhalf_context& context, const softhalf_channel_norm_args& args,
                 const Call& call, const Sheet<const void>& x, const Sheet<void>& y, Range some,
                 Affine& affine) {
  LoadVector(args.weight, call.weight, some, 1, affine.gains);
  LoadVector(args.bias, call.bias, some, -0.0f, affine.offsets);
  for (size_t i = 0; i < Count(some); ++i) affine.scales[i] *= affine.gains[i];
  ApplyAffine(context, affine, x, {}, y, Count(some), args.flags);
}

struct Problem {
  Problem(const softhalf_channel_norm_args& given, const op::MeasuredNormBuffers& buffers,
          bool is_batch)
      : args(given),
        call(buffers),
        x(args.x, args.x, call.x, is_batch),
        y(args.x, args.y, call.y, is_batch),
        sets(args, x, is_batch) {}

  const softhalf_channel_norm_args& args;
  const op::MeasuredNormBuffers& call;
  const Channels<const void> x;
  const Channels<void> y;
  const Sets sets;
};

// Measures and normalises one piece after the other.
class Normaliser {
 public:
  Normaliser(const softhalf_context& context, const Problem& problem)
      : context_(context), problem_(problem), args_(problem.args), sets_(problem.sets) {}

  void Run(size_t sample, Range piece) {
    sample_ = sample;
    piece_ = piece;
    const size_t count = Count(piece) / sets_.size;
    LoadSheet(problem_.x.Of(sample, piece.begin).From(0, sets_.size), {0, 1}, count, means_.values,
              0);
    Sum(Term::kDistance);
    for (size_t i = 0; i < count; ++i) {
      means_[i] += sums_[i] / sets_.count;
      scales_[i] = 1;
    }
    Sum(Term::kSquare);
    bool again = false;
    for (size_t i = 0; i < count; ++i) {
      scales_[i] = spec_squares_rescale(sums_[i] / sets_.count + args_.epsilon);
      again |= scales_[i] != 1;
    }
    if (again) Sum(Term::kSquare);
    if (!IsAbsent(args_.mean)) UpdateRunningStatistics();
    float* const statistics = problem_.call.statistics;
    for (size_t i = 0, at = sets_.StatisticsAt(sample, piece.begin); i < count; ++i, at += 2) {
      scales_[i] *= spec_norm_inverse(
          spec_norm_variance_plus_epsilon(scales_[i], sums_[i], sets_.count, args_.epsilon));
      if (statistics == nullptr) continue;
      statistics[at] = means_[i];
      statistics[at + 1] = scales_[i];
    }
    ForEachPiece(piece, kMostLines, [&](Range some) {
      Spread(some);
      WriteResult(context_, args_, problem_.call, problem_.x.Of(sample, some.begin),
                  problem_.y.Of(sample, some.begin), some, affine_);
    });
  }

 private:
  // Gives each channel the numbers of its set.
  void Spread(Range some) {
    sets_.ForEachSet(piece_, some, [&](Range lines, size_t set) {
      Fill(affine_.centres, lines, means_[set]);
      Fill(affine_.scales, lines, scales_[set]);
    });
  }

  void Sum(Term term) {
    spec_sum totals[kMostLines];
    const size_t count = Count(piece_) / sets_.size;
    for (size_t i = 0; i < count; ++i) totals[i] = {0, 0};
    ForEachPiece(piece_, kMostLines, [&](Range some) {
      Spread(some);
      FoldLines(context_,
                {term,
                 problem_.x.Of(sample_, some.begin),
                 {},
                 Count(some),
                 affine_.centres,
                 affine_.scales},
                sums_);
      sets_.ForEachSet(piece_, some, [&](Range lines, size_t set) {
        spec_sum total = totals[set];
        for (size_t line = lines.begin; line < lines.end; ++line)
          total = spec_sum_add(total, sums_[line]);
        totals[set] = total;
      });
    });
    for (size_t i = 0; i < count; ++i) sums_[i] = spec_sum_result(totals[i]);
  }

  void UpdateRunningStatistics() {
    const auto update = [&](const softhalf_tensor& tensor, void* data, const auto& measured) {
      PerLine& running = affine_.slopes;
      LoadVector(tensor, data, piece_, 0, running);
      for (size_t i = 0; i < Count(piece_); ++i)
        running[i] = (1 - args_.momentum) * running[i] + args_.momentum * measured(i);
      StoreStream(running.values, piece_, VectorOf(tensor, data));
    };
    update(args_.mean, problem_.call.mean, [&](size_t i) { return means_[i]; });
    update(args_.variance, problem_.call.variance,
           [&](size_t i) { return sums_[i] / (sets_.count - 1) / scales_[i] / scales_[i]; });
  }

  const softhalf_context& context_;
  const Problem& problem_;
  const softhalf_channel_norm_args& args_;
  const Sets& sets_;
  size_t sample_ = 0;
  Range piece_ = {};
  PerLine means_, scales_, sums_;  // of each set
  Affine affine_;
};

void Normalise(const softhalf_context& context, const Problem& problem) {
  const Sets& sets = problem.sets;
  const LineGroups pieces = sets.Pieces(sets.samples);
  ShareItems(context, pieces.count(), pieces.width() * problem.x.length(),
             [&](const softhalf_context& own, Range share) {
               Normaliser normaliser(own, problem);
               for (size_t i = share.begin; i < share.end; ++i) {
                 const Range lines = pieces[i];
                 const size_t first = lines.begin % sets.channels;
                 normaliser.Run(lines.begin / sets.channels, {first, first + Count(lines)});
               }
             });
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_channel_norm_args& args,
             const op::BatchNorm& call) {
  const Channels<const void> x(args.x, args.x, call.x, true);
  const Channels<void> y(args.x, args.y, call.y, true);
  const LineGroups pieces(args.x.sizes[1], args.x.sizes[1], kMostLines);
  ShareItems(context, pieces.count(), pieces.width() * x.length(),
             [&](const softhalf_context& own, Range share) {
               Affine affine;
               for (size_t i = share.begin; i < share.end; ++i) {
                 const Range some = pieces[i];
                 LoadVector(args.mean, call.mean, some, 0, affine.centres);
                 LoadInverses(args.variance, call.variance, some, args.epsilon, affine.scales);
                 WriteResult(own, args, call, x.Of(0, some.begin), y.Of(0, some.begin), some,
                             affine);
               }
             });
}

template <>
void Compute(const softhalf_context& context, const softhalf_channel_norm_args& args,
             const op::BatchNormTraining& call) {
  Normalise(context, {args, call, true});
}

template <>
void Compute(const softhalf_context& context, const softhalf_channel_norm_args& args,
             const op::GroupNorm& call) {
  Normalise(context, {args, call, false});
}

}  // namespace softhalf::SOFTHALF_LEVEL
