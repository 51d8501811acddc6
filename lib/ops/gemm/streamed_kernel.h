// The GEMM tile of the streamed path. It broadcasts from lines that run along k, so they need no
// transposing, and it prefetches as it goes, so that waiting for memory overlaps the arithmetic.
#ifndef SOFTHALF_OPS_GEMM_STREAMED_KERNEL_H_
#define SOFTHALF_OPS_GEMM_STREAMED_KERNEL_H_

#include "simd/panels.h"

namespace softhalf::SOFTHALF_LEVEL {

// One run of a panel of B times one of A. The products are exact.
struct StreamJob {
  const float* b_panel;  // lines, kRun apart
  const float* a_panel;
  size_t depth;
  bool first;  // the totals start at +0
  float* totals;
  size_t stride;  // between the totals of two lines
  bool prefetches;
  uintptr_t ahead;  // the 16-bit source of a later run of the panel of B
  size_t ahead_stride;
};

// For kLines lines from `line` on, and j below kWidth, sums b_panel[line][k] * a_panel[k][j] from
// +0 in the order of k, and adds that to totals[line][j].
template <size_t kLines, size_t kWidth>
SOFTHALF_NOINLINE void StreamedMicrokernel(const StreamJob& job, size_t line) {
  using Tag = hn::CappedTag<float, kWidth>;
  const Tag tag;
  constexpr size_t kTagLanes = hn::MaxLanes(Tag());
  constexpr size_t kVectors = kWidth / kTagLanes;
  constexpr size_t kStepsPerLine = kCacheLine / sizeof(uint16_t);
  hn::Vec<Tag> sums[kLines][kVectors];
  const auto for_each_sum = [](const auto& body) SOFTHALF_INLINE_LAMBDA {
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kLines; ++i) {
      SOFTHALF_UNROLL
      for (size_t v = 0; v < kVectors; ++v) body(i, v);
    }
  };
  const float* b_panel = job.b_panel + line * kRun;
  const float* a_panel = job.a_panel;
  const auto step = [&]() SOFTHALF_INLINE_LAMBDA {
    for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
      sums[i][v] = AddProduct<true>(sums[i][v], hn::Set(tag, b_panel[i * kRun]),
                                    hn::LoadU(tag, a_panel + v * kTagLanes));
    });
    ++b_panel;
    a_panel += kWidth;
  };
  for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA { sums[i][v] = hn::Zero(tag); });
  size_t depth = job.depth;
  uintptr_t ahead = job.ahead + line * job.ahead_stride;
  for (; depth >= kStepsPerLine; depth -= kStepsPerLine, ahead += kCacheLine) {
    if (job.prefetches) {
      SOFTHALF_UNROLL
      for (size_t i = 0; i < kLines; ++i) Prefetch(nullptr, ahead + i * job.ahead_stride);
    }
    SOFTHALF_UNROLL_BY_4
    for (size_t k = 0; k < kStepsPerLine; ++k) step();
  }
  for (; depth > 0; --depth) step();
  const bool first = job.first;
  const size_t stride = job.stride;
  float* const totals = job.totals + line * stride;
  for_each_sum([&](size_t i, size_t v) SOFTHALF_INLINE_LAMBDA {
    float* const total = totals + i * stride + v * kTagLanes;
    hn::StoreU((first ? hn::Zero(tag) : hn::LoadU(tag, total)) + sums[i][v], tag, total);
  });
}

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_STREAMED_KERNEL_H_
