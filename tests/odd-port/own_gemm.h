// GEMM's kernels as plain loops, which do no more than their contracts ask.
#ifndef ODD_PORT_OWN_GEMM_H_
#define ODD_PORT_OWN_GEMM_H_

#include "entries.h"

namespace softhalf::SOFTHALF_LEVEL {

// Its panels hold kDtype, so 16-bit operands are copied and not widened.
template <Entry kEntry, softhalf_dtype kDtype, size_t kTileRows>
struct OwnMicrokernel {
  using Element = hwy::If<kDtype == SOFTHALF_FP32, float, uint16_t>;
  static constexpr size_t kRows = kTileRows;
  static constexpr size_t kCols = 5 * kLanes;

  template <size_t kWidth>
  static constexpr size_t Pitch(size_t depth) {
    return kWidth * depth + 3;
  }

  template <size_t kWidth>
  static constexpr size_t Start(size_t k) {
    return k * kWidth;
  }

  template <size_t kWidth>
  static void Pack(const GemmOperand& from, size_t line, size_t count, size_t /*end*/, size_t k,
                   size_t depth, Element* panels) {
    for (size_t j = 0; j < RoundUp(count, kWidth); ++j) {
      Element* to = panels + j / kWidth * Pitch<kWidth>(depth) + j % kWidth;
      for (size_t i = 0; i < depth; ++i, to += kWidth) {
        const char* const source = from.Element(line + Min(j, count - 1), k + i);
        if constexpr (kDtype == SOFTHALF_FP32) {
          *to = LoadOne(from.dtype, source, 0);
        } else {
          __builtin_memcpy(to, source, sizeof *to);
        }
      }
    }
  }

  template <bool kExact, size_t kUsedRows>
  static void Run(const Element* a, const Element* b, size_t depth, bool first, float* totals,
                  size_t stride) {
    Note(kEntry);
    for (size_t i = 0; i < kUsedRows; ++i, totals += stride) {
      for (size_t j = 0; j < kCols; j += kLanes) {
        Floats sum = Zeros();
        for (size_t k = 0; k < depth; ++k) {
          sum = AddProduct<kExact>(sum, Splat(LoadOne(kDtype, a, k * kRows + i)),
                                   Load(kDtype, b, k * kCols + j));
        }
        StoreFloats((first ? Zeros() : LoadFloats(totals + j)) + sum, totals + j);
      }
    }
  }
};

struct OwnGemv {
  static constexpr size_t kCols = 2;

  static bool Takes(const GemmOperand& /*a*/, const GemmOperand& b, size_t rows) {
    return rows <= 2 && b.dtype != SOFTHALF_FP16;
  }

  static void Run(const RowByColumns& job, float* totals) {
    Note(kGemv);
    for (size_t j = 0; j < job.cols; ++j) {
      for (size_t start = 0; start < job.depth; start += kRun) {
        float sum = 0;
        for (size_t k = start; k < Min(start + kRun, job.depth); ++k) {
          sum += LoadOne(job.a.dtype, job.a.Element(job.row, k), 0) *
                 LoadOne(job.b.dtype, job.b.Element(job.col + j, k), 0);
        }
        totals[j] += sum;
      }
    }
  }
};

struct PortGemmKernels : DefaultGemmKernels {
  using Microkernel = OwnMicrokernel<kMicrokernel, SOFTHALF_FP32, 3>;
  using Bf16Microkernel = OwnMicrokernel<kBf16Microkernel, SOFTHALF_BF16, 7>;
  using Fp16Microkernel = OwnMicrokernel<kFp16Microkernel, SOFTHALF_FP16, 1>;
  using Gemv = OwnGemv;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // ODD_PORT_OWN_GEMM_H_
