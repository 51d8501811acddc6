// The usual case of cheap work on each element: one 16-bit type throughout, and no flag. There the
// branches of a strip's loads and stores would take as long as the work.
#ifndef SOFTHALF_LOOPS_PLAIN_SPANS_H_
#define SOFTHALF_LOOPS_PLAIN_SPANS_H_

#include "loops/spans.h"
#include "simd/pairs.h"

namespace softhalf::SOFTHALF_LEVEL {

// y = step(x...), on vectors, for as many whole strips as it can. Returns the elements done. A NaN
// that `step` gives must be one of its arguments, or the CPU's default one.
template <class Step, class... Sources>
SOFTHALF_INLINE size_t MapPlainly([[maybe_unused]] const Step& step, const Target y, size_t count,
                                  const Sources... x) {
  if (kStripVectors == 1 || y.dtype == SOFTHALF_FP32 || Flushes(y.flags) ||
      ((x.dtype != y.dtype) || ...))
    return 0;
  const size_t whole = RoundDown(count, kStrip);
#if !SOFTHALF_ONE_LANE
  if (y.dtype == SOFTHALF_BF16) {
    for (size_t i = 0; i < whole; i += kStrip)
      StorePairedStrip(Map(step, LoadPairedStrip(x.data, i)...), y.data, i);
  } else {
    for (size_t i = 0; i < whole; i += kStrip)
      StoreStrip(SOFTHALF_FP16, Map(step, LoadStrip(SOFTHALF_FP16, x.data, i, kStrip)...), y.data,
                 i, kStrip);
  }
#endif
  return whole;
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_LOOPS_PLAIN_SPANS_H_
