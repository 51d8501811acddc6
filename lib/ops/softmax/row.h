// The passes over one row of logits that softmax, log-softmax and cross-entropy share.
#ifndef SOFTHALF_OPS_SOFTMAX_ROW_H_
#define SOFTHALF_OPS_SOFTMAX_ROW_H_

#include "loops/tasks.h"
#include "simd/memory.h"

namespace softhalf::SOFTHALF_LEVEL {

struct Logits {
  const void* x;
  const void* mask;
  softhalf_dtype dtype, mask_dtype;
  size_t count;
  float scale;
};

struct RowOutput {
  RowOutput From(size_t index) const { return {At(dtype, data, index), dtype, flush_tiny}; }

  void* data;
  softhalf_dtype dtype;
  bool flush_tiny;
};

// Memory that is idle while the exponentials keep the CPU busy, and wanted right afterwards.
struct Upcoming {
  // Of fp32, every other cache line: CPUs tend to fetch them in pairs.
  SOFTHALF_INLINE void Fetch(size_t index, size_t count) const {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < count; i += kCacheLine / sizeof(uint16_t)) {
      Prefetch(next_row, (index + i) * input_size);
      Prefetch(output, (index + i) * output_size);
    }
  }

  const void *next_row, *output;   // any address will do
  size_t input_size, output_size;  // of an element
};

// A row that fits the scratch is decoded once, and its exponentials are computed once. A longer one
// is decoded again in each pass, chunk by chunk, with the same result.
class SoftmaxRow {
 public:
  // Finds the largest logit.
  SoftmaxRow(const Logits& logits, Scratch scratch);

  // What is subtracted from each logit: the largest, or 0 if all are -Inf.
  float shift() const { return shift_; }

  // Each Sum is followed by its own Write, or by none. All give 0 for a row of only -Inf.

  // The sum of the exponentials. It and they may all be lifted by one power of two.
  float Sum(const Upcoming& upcoming);
  // Writes exponential * factor, but `replacement` * factor at `index`, if the row has one.
  void WriteScaled(float factor, const RowOutput& output, size_t index = SIZE_MAX,
                   float replacement = 0);

  // The same sum in two parts: how many logits equal the largest, and the exponentials of the rest.
  // Its logarithm is then accurate even when that is almost 0.
  struct SplitSum {
    float maxima, rest;
  };
  SplitSum SumSplit(bool then_write_scaled);
  SplitSum SumSplitUnwatched(bool then_write_scaled);
  // Writes (logit - shift) - log_sum.
  void WriteShifted(float log_sum, const RowOutput& output);

 private:
  // Calls body(begin, count) with the chunk's logits in the scratch, or what a pass left there.
  template <class Body>
  SOFTHALF_INLINE void ForEachChunk(const Body& body);

  const Logits& logits_;
  Scratch scratch_;
  float shift_;
  bool is_lifted_ = false;
};

// Of a sum with at least one maximum.
float LogOf(SoftmaxRow::SplitSum sum);

void Fill(const RowOutput& output, size_t count, float value);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_SOFTMAX_ROW_H_
