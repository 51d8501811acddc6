// A program with a Highway and a BLAS of its own. They and softhalf each take the same dot product.
#include <cblas.h>
#include <hwy/highway.h>

#include <cstdio>
#include <initializer_list>

#include "digests.h"

namespace {

constexpr int kCount = 64;

float HighwayDot(const float* x) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<float> tag;
  auto sums = hn::Zero(tag);
  for (size_t i = 0; i < kCount; i += hn::Lanes(tag)) {
    sums = hn::MulAdd(hn::LoadU(tag, x + i), hn::LoadU(tag, x + i), sums);
  }
  return hn::GetLane(hn::SumOfLanes(tag, sums));
}

float OpenBlasDot(const float* x) {
  float dot = 0;
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 1, 1, kCount, 1, x, kCount, x, 1, 0, &dot,
              1);
  return dot;
}

// OpenBLAS's header declares these two routines, and libsofthalf_cblas defines them.
float SofthalfDot(const float* x) {
  bfloat16 narrow[kCount];
  cblas_sbstobf16(kCount, x, 1, narrow, 1);
  return cblas_sbdot(kCount, narrow, 1, narrow, 1);
}

}  // namespace

int main() {
  float x[kCount];
  for (int i = 0; i < kCount; ++i) x[i] = static_cast<float>(i + 1);
  constexpr int kSumOfSquares = kCount * (kCount + 1) * (2 * kCount + 1) / 6;
  for (const auto dot : {HighwayDot, OpenBlasDot, SofthalfDot}) {
    if (dot(x) != kSumOfSquares) std::printf("a dot product is %g\n", dot(x));
  }
  PrintDigests();
}
