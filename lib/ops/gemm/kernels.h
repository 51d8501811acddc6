// GEMM's table of kernels. A port derives PortGemmKernels from the default, replaces any entries,
// and names that header in SOFTHALF_PORT_GEMM. No entry may change a result: see softhalf_gemm's
// order.
#ifndef SOFTHALF_OPS_GEMM_KERNELS_H_
#define SOFTHALF_OPS_GEMM_KERNELS_H_

#include <type_traits>

#include "simd/level_tile.h"
#include "simd/panels.h"

namespace softhalf::SOFTHALF_LEVEL {

// An entry that is empty.
struct NoKernel {};

// Whether any of these entries is filled.
template <class... Kernels>
constexpr bool kExists = !std::conjunction_v<std::is_same<Kernels, NoKernel>...>;

// The default micro-kernel, and the contract of any other: it keeps kRows x kCols sums in
// registers, and reads A and B from panels that its own Pack has written.
struct Fp32Microkernel {
  using Element = float;  // of a panel, with at most 4 bytes
  static constexpr size_t kRows = Tile::kRows;
  static constexpr size_t kCols = Tile::kCols;  // a multiple of kLanes

  // The elements from one panel to the next. A panel holds `depth` values of kWidth lines, where
  // kWidth is kRows for A and kCols for B.
  template <size_t kWidth>
  static constexpr size_t Pitch(size_t depth) {
    return PanelPitch<kWidth>(depth);
  }

  // The elements before the run from k on.
  template <size_t kWidth>
  static constexpr size_t Start(size_t k) {
    return k * kWidth;
  }

  // Fills consecutive panels with `count` lines from `line` on, and `depth` values from k on. The
  // operand has `end` lines, and a panel may hold anything in place of those beyond `count`. It may
  // overwrite the cache line after the last panel.
  template <size_t kWidth>
  static SOFTHALF_INLINE void Pack(const GemmOperand& from, size_t line, size_t count, size_t end,
                                   size_t k, size_t depth, Element* panels) {
    FillPanels<kWidth>(from, line, count, end, k, depth, panels);
  }

  // One run, of 1 to kRun terms. For each i below kUsedRows and j below kCols, it sums the products
  // from +0 in the order of k, and adds that to totals[i * stride + j], or to +0 if `first`. It may
  // fuse if kExact, or if it only ever gets 16-bit operands.
  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Run(const Element* a, const Element* b, size_t depth, bool first,
                                  float* totals, size_t stride) {
    Tile::Run<kExact, kUsedRows>(a, b, depth, first, totals, stride);
  }
};

// One row of A times some columns of B, both where the caller keeps them.
struct RowByColumns {
  const GemmOperand &a, &b;
  size_t row, col, cols, depth;
};

// The GEMV of a compact build, and the contract of any other. It needs no scratch.
struct ScalarGemv {
  // The most columns in one call. It must divide kGroupLines, or be a multiple of that.
  static constexpr size_t kCols = 8;

  // Whether it takes a product with this many rows. It then gets one row after the other.
  static bool Takes(const GemmOperand& /*a*/, const GemmOperand& /*b*/, size_t /*rows*/) {
    return true;
  }

  // Sums each run from +0 in the order of k, and adds the runs' sums in order to totals[0] to
  // totals[cols - 1], which are +0. It may fuse if both operands have 16 bits.
  static void Run(const RowByColumns& job, float* totals);
};

struct DefaultGemmKernels {
  // For many rows, of any types. A compact build saves its code, and uses GEMV for every row.
  using Microkernel = std::conditional_t<SOFTHALF_COMPACT != 0, NoKernel, Fp32Microkernel>;
  // These come first where both operands have their type, and so may keep 16-bit panels.
  using Bf16Microkernel = NoKernel;
  using Fp16Microkernel = NoKernel;
  // It comes before all others. What it does not take goes to gemv_kernels.h, or to ScalarGemv.
  using Gemv = NoKernel;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#ifdef SOFTHALF_PORT_GEMM
#include SOFTHALF_PORT_GEMM
#endif

namespace softhalf::SOFTHALF_LEVEL {

#ifdef SOFTHALF_PORT_GEMM
using GemmKernels = PortGemmKernels;
#else
using GemmKernels = DefaultGemmKernels;
#endif

#if defined(SOFTHALF_PORT_GEMM) || defined(SOFTHALF_PORT_TILE)
constexpr ProductCheck kGemmCheck = ProductCheckFor(true);
#else
constexpr ProductCheck kGemmCheck = ProductCheckFor(false);
#endif

constexpr bool kHasMicrokernel =
    kExists<GemmKernels::Microkernel, GemmKernels::Bf16Microkernel, GemmKernels::Fp16Microkernel>;

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_OPS_GEMM_KERNELS_H_
