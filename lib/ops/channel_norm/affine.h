// The pass that writes a norm's result, or its gradient, from a few numbers for each channel.
#ifndef SOFTHALF_OPS_CHANNEL_NORM_AFFINE_H_
#define SOFTHALF_OPS_CHANNEL_NORM_AFFINE_H_

#include "ops/reduction/fold.h"

namespace softhalf::SOFTHALF_LEVEL {

// Without dy, y = (x - centre) * scale + offset.
// With it, y = (dy * gain + offset) - ((x - centre) * scale) * slope.
struct Affine {
  PerLine centres, scales, offsets, gains, slopes;
};

// Each column is a channel. y may be in place on either input.
void ApplyAffine(const softhalf_context& context, const Affine& affine, const Sheet<const void>& x,
                 const Sheet<const void>& dy, const Sheet<void>& y, size_t lines,
                 softhalf_flags flags);

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_CHANNEL_NORM_AFFINE_H_
