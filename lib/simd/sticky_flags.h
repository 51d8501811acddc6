// Finds out, at no cost to a fast loop, whether it left the range in which its results are exact.
#ifndef SOFTHALF_SIMD_STICKY_FLAGS_H_
#define SOFTHALF_SIMD_STICKY_FLAGS_H_

#include "simd/port_hooks.h"
#include "simd/vector.h"

// Each defines StickyFlags: Read and Write for the status word, and its bits kOutOfRange.
#if defined(SOFTHALF_PORT_STICKY_FLAGS)
#include SOFTHALF_PORT_STICKY_FLAGS
#elif defined(__arm__) && defined(__ARM_FP)
#include "simd/fpscr_flags.h"
#else
namespace softhalf::SOFTHALF_LEVEL {
struct StickyFlags {
  static constexpr uint32_t kOutOfRange = 0;
  static uint32_t Read() { return 0; }
  static void Write(uint32_t /*status*/) {}
};
}  // namespace softhalf::SOFTHALF_LEVEL
#endif

namespace softhalf::SOFTHALF_LEVEL {

constexpr bool kHasStickyFlags = StickyFlags::kOutOfRange != 0;
static_assert(kHasStickyFlags || !kVectorsFlush);

// Watches this thread's arithmetic while it lives. Flags that were up before are up again after, so
// watches nest, and the caller loses none. It sees arithmetic whose results have reached memory, or
// have come back from a call that was not inlined.
class Watch {
 public:
  SOFTHALF_INLINE explicit Watch(bool is_on)
      : is_on_(is_on && kHasStickyFlags), earlier_(is_on_ ? Lower() : 0) {}
  SOFTHALF_INLINE ~Watch() {
    if (HWY_UNLIKELY(earlier_ != 0)) StickyFlags::Write(StickyFlags::Read() | earlier_);
  }
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;

  // Whether anything overflowed, underflowed or was flushed since it was last asked.
  SOFTHALF_INLINE bool Tripped() const { return is_on_ && Lower() != 0; }

 private:
  // Returns the flags that were up. Writing the status is slow, so that is done only if needed.
  static SOFTHALF_INLINE uint32_t Lower() {
    const uint32_t status = StickyFlags::Read(), raised = status & StickyFlags::kOutOfRange;
    if (HWY_UNLIKELY(raised != 0)) StickyFlags::Write(status ^ raised);
    return raised;
  }

  const bool is_on_;
  const uint32_t earlier_;
};

// How a level learns that products of GEMM or attention need the slow path.
enum class ProductCheck {
  kNone,       // they never do
  kFlags,      // afterwards, from a Watch
  kExponents,  // from the operands
};

// For kernels of the library, or for a port's own, which need not fuse and may flush.
constexpr ProductCheck ProductCheckFor(bool own_kernels) {
  if (kHasFma && !kVectorsFlush && (!own_kernels || SOFTHALF_KERNELS_FUSE))
    return ProductCheck::kNone;
  return kHasStickyFlags ? ProductCheck::kFlags : ProductCheck::kExponents;
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_SIMD_STICKY_FLAGS_H_
