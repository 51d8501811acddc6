// For operations that treat each element of N-dimensional tensors alone. The elements are cut into
// chunks, and a kernel sees each operand's as a span: where it lies, or else on a stage.
#ifndef SOFTHALF_LOOPS_CHUNKS_H_
#define SOFTHALF_LOOPS_CHUNKS_H_

#include "loops/walk.h"

namespace softhalf::SOFTHALF_LEVEL {

// The most elements on a stage.
constexpr size_t kChunk = kIsFrugal ? 16 : 512;

// Runs of at least this many elements are worth a chunk of their own.
constexpr size_t kLongRun = kChunk / 4;

// Shortens a chunk to what suits one operand.
template <class Void>
SOFTHALF_INLINE void FitChunk(const Stream<Void>& stream, Range& chunk) {
  if (stream.dtype == SOFTHALF_NONE) return;
  const Walk& walk = stream.walk;
  const bool is_long = walk.run() >= kLongRun && walk.stride() <= 1;
  size_t most = is_long ? walk.LeftInRun(chunk.begin) : kChunk;
  if (walk.stride() == 0) most = Min(most, kChunk);
  chunk.end = chunk.begin + Min(Count(chunk), most);
}

constexpr size_t kChunkAhead = 2048;  // the prefetch distance, in bytes

// An input whose elements have at most kMostBytes.
template <size_t kMostBytes = sizeof(float)>
class ChunkReader {
 public:
  ChunkReader(const softhalf_tensor& tensor, const void* data, const AxisOrder& order)
      : stream_{tensor.dtype, data, {tensor, order}} {}

  void Fit(Range& chunk) const { FitChunk(stream_, chunk); }

  Source Read(Range chunk) {
    if (stream_.dtype == SOFTHALF_NONE) return {};
    const char* const first = stream_.Element(chunk.begin);
    if (stream_.IsContiguous(chunk)) return {stream_.dtype, first, kChunkAhead};
    const bool repeats =
        stream_.walk.stride() == 0 && stream_.walk.LeftInRun(chunk.begin) >= Count(chunk);
    if (!repeats || first != repeated_ || Count(chunk) > copies_) {
      GatherStream(stream_, chunk, stage_);
      repeated_ = first;
      copies_ = repeats ? Count(chunk) : 0;
    }
    return {stream_.dtype, stage_, 0};
  }

 protected:
  const Stream<const void> stream_;

 private:
  const char* repeated_ = nullptr;  // the element of which the stage holds some copies
  size_t copies_ = 0;
  alignas(kStageAlignment) char stage_[kChunk * kMostBytes];
};

template <size_t kMostBytes = sizeof(float)>
class ChunkWriter {
 public:
  ChunkWriter(const softhalf_tensor& tensor, void* data, const AxisOrder& order)
      : stream_{tensor.dtype, data, {tensor, order}} {}

  void Fit(Range& chunk) const { FitChunk(stream_, chunk); }

  // Calls write(target), which writes the whole chunk.
  template <class Body>
  SOFTHALF_INLINE void Write(Range chunk, softhalf_flags flags, const Body& write) {
    const bool is_direct = stream_.IsContiguous(chunk);
    write(Target{stream_.dtype, is_direct ? stream_.Element(chunk.begin) : stage_,
                 is_direct ? kChunkAhead : 0, flags});
    if (!is_direct) ScatterStream(stage_, chunk, stream_);
  }

 private:
  const Stream<void> stream_;
  alignas(kStageAlignment) char stage_[kChunk * kMostBytes];
};

// Stands for a kernel's own stage, among the operands of ForEachChunk.
struct StagedChunks {
  static void Fit(Range& chunk) { chunk.end = chunk.begin + Min(Count(chunk), kChunk); }
};

// Calls body(chunk) for the chunks of a range, which suit all the readers and writers.
template <class Body, class... Operands>
SOFTHALF_INLINE void ForEachChunk(Range range, const Body& body, const Operands&... operands) {
  for (Range chunk = range; chunk.begin < range.end; chunk = {chunk.end, range.end}) {
    (operands.Fit(chunk), ...);
    body(chunk);
  }
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_CHUNKS_H_
