// The last step of every convolution: the bias, the residual, the activation and the one rounding.
#ifndef SOFTHALF_OPS_CONVOLUTION_EPILOGUE_H_
#define SOFTHALF_OPS_CONVOLUTION_EPILOGUE_H_

#include "loops/walk.h"
#include "ops/activation/activation.h"

namespace softhalf::SOFTHALF_LEVEL::convolution {

constexpr bool IsClamp(softhalf_function function) {
  return function == 0 || function == SOFTHALF_RELU || function == SOFTHALF_RELU6;
}

struct Epilogue {
  // Every `spacing`-th column from `col` on.
  Epilogue From(size_t col, size_t spacing = 1) const;

  // Whether it can write y as it goes: the channels are contiguous, and the function is a clamp.
  bool IsDirect() const;

  // Widens the first `cols` of the bias, or if it is absent writes +0. It also turns -0 into +0, so
  // that a run's sum may stand for the total, and any NaN into the default one.
  void StageBias(size_t cols, float* to) const;

  // Writes some rows of the first `cols` columns. Totals are padded to whole vectors.
  void Finish(Range rows, size_t cols, const float* totals, size_t pitch,
              const float* staged_bias) const;

  Sheet<void> y;
  Sheet<const void> residual;
  Grid<const void> bias;
  Function function;  // its name may be 0
  softhalf_flags flags;
};

}  // namespace softhalf::SOFTHALF_LEVEL::convolution

#endif  // SOFTHALF_OPS_CONVOLUTION_EPILOGUE_H_
