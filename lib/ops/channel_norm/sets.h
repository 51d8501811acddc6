// How the passes of a norm see its tensors. A batch norm has one "sample", whose channels run
// through the whole batch.
#ifndef SOFTHALF_OPS_CHANNEL_NORM_SETS_H_
#define SOFTHALF_OPS_CHANNEL_NORM_SETS_H_

#include "ops/channel_norm/affine.h"
#include "ops/channel_norm/op.h"
#include "spec/norm.h"

namespace softhalf::SOFTHALF_LEVEL {

template <class Void>
class Channels {
 public:
  // `tensor` has the shape of x, or is absent.
  Channels(const softhalf_tensor& x, const softhalf_tensor& tensor, Void* data, bool is_batch)
      : dtype_(tensor.dtype),
        data_(data),
        sample_stride_(StrideOf(tensor, 0)),
        channel_stride_(StrideOf(tensor, 1)),
        along_(tensor, AxisOrder::RowMajor(x, is_batch ? ~2U : kSpatialAxes)) {}

  size_t length() const { return along_.count(); }

  // The channels of a sample from `channel` on, as columns.
  Sheet<Void> Of(size_t sample, size_t channel) const {
    const size_t offset = sample * sample_stride_ + channel * channel_stride_;
    return {dtype_, At(dtype_, data_, offset), channel_stride_, &along_};
  }

 private:
  softhalf_dtype dtype_;
  Void* data_;
  size_t sample_stride_, channel_stride_;
  Walk along_;
};

struct Sets {
  template <class Args>
  Sets(const Args& args, const Channels<const void>& x, bool is_batch)
      : samples(is_batch ? 1 : args.x.sizes[0]),
        channels(args.x.sizes[1]),
        size(op::SetSize(args, is_batch)),
        count(static_cast<float>(size * x.length())),
        width(Max(RoundDown(Min(LinesAtOnce(x.Of(0, 0), channels), channels), size), size)) {}

  // The channels of all samples, in pieces of whole sets. A piece of several sets fits one fold.
  LineGroups Pieces(size_t sample_count) const {
    return {sample_count * channels, channels, width};
  }

  // Where a channel's pair of statistics starts.
  size_t StatisticsAt(size_t sample, size_t channel) const {
    return 2 * ((sample * channels + channel) / size);
  }

  // Calls body(lines, set) for each set's share of the channels `some` of a piece. Lines count from
  // the start of those channels, and sets from that of the piece.
  template <class Body>
  SOFTHALF_INLINE void ForEachSet(Range piece, Range some, const Body& body) const {
    size_t set = (some.begin - piece.begin) / size;
    Range lines = {0, size - (some.begin - piece.begin) % size};
    for (; lines.begin < Count(some); lines = {lines.end, lines.end + size}, ++set)
      body(Range{lines.begin, Min(lines.end, Count(some))}, set);
  }

  size_t samples, channels;
  size_t size;  // the channels in a set
  float count;  // and its elements
  size_t width;
};

inline void Fill(PerLine& all, Range lines, float value) {
  for (size_t line = lines.begin; line < lines.end; ++line) all[line] = value;
}

// Some elements of a tensor with one axis, or `otherwise` if that is absent.
inline void LoadVector(const softhalf_tensor& tensor, const void* data, Range some, float otherwise,
                       PerLine& to) {
  if (!IsAbsent(tensor)) return LoadStream(VectorOf(tensor, data), some, to.values);
  Fill(to, {0, Count(some)}, otherwise);
}

// The same for running variances, which it turns into inverses.
inline void LoadInverses(const softhalf_tensor& tensor, const void* data, Range some, float epsilon,
                         PerLine& to) {
  LoadVector(tensor, data, some, 0, to);
  for (size_t i = 0; i < Count(some); ++i) to[i] = spec_running_inverse(to[i], epsilon);
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_CHANNEL_NORM_SETS_H_
