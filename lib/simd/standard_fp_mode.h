// The floating-point mode guard for any target with a working <fenv.h>.
#ifndef SOFTHALF_SIMD_STANDARD_FP_MODE_H_
#define SOFTHALF_SIMD_STANDARD_FP_MODE_H_

#include <fenv.h>

#include "simd/compiler.h"

namespace softhalf {

// While it lives, this thread rounds to nearest, keeps subnormals and traps nothing.
class StandardFpMode {
 public:
  SOFTHALF_INLINE StandardFpMode() {
    fegetenv(&saved_);
    fesetenv(FE_DFL_ENV);
  }
  SOFTHALF_INLINE ~StandardFpMode() { fesetenv(&saved_); }
  StandardFpMode(const StandardFpMode&) = delete;
  StandardFpMode& operator=(const StandardFpMode&) = delete;

 private:
  fenv_t saved_;
};

}  // namespace softhalf

#endif  // SOFTHALF_SIMD_STANDARD_FP_MODE_H_
