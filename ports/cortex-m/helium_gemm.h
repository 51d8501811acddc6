// GEMM's 4 x 4 tile on Helium: one vector of sums for each row, and A in integer registers.
//
// Helium flushes subnormals whatever the mode, but raises the sticky flags when it does. GEMM
// watches those for products of 16-bit operands, so others keep the scalar tile.
#ifndef SOFTHALF_PORTS_CORTEX_M_HELIUM_GEMM_H_
#define SOFTHALF_PORTS_CORTEX_M_HELIUM_GEMM_H_

namespace softhalf::SOFTHALF_LEVEL {

// It does without <arm_mve.h>, on which GCC 12 crashes after a precompiled header.
struct HeliumRegisters {
  using Vector __attribute__((vector_size(16))) = float;
  using InMemory __attribute__((vector_size(16), aligned(4), may_alias)) = float;
  static constexpr size_t kRows = Fp32Microkernel::kRows;
  static constexpr size_t kVectors = 1;
  static_assert(Fp32Microkernel::kCols == 4);

  static SOFTHALF_INLINE Vector Zero() { return Vector{}; }
  static SOFTHALF_INLINE Vector Load(const float* from) {
    return *reinterpret_cast<const InMemory*>(from);
  }
  static SOFTHALF_INLINE void Store(Vector x, float* to) { *reinterpret_cast<InMemory*>(to) = x; }

  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Step(const float*& a, const float*& b,
                                   Vector (&sums)[kUsedRows][kVectors]) {
    const Vector row = Load(b);
    SOFTHALF_UNROLL
    for (size_t i = 0; i < kUsedRows; ++i)
      asm("vfma.f32 %q0, %q1, %2" : "+w"(sums[i][0]) : "w"(row), "r"(a[i]));
    a += kRows;
    b += 4;
  }
};

struct HeliumMicrokernel : Fp32Microkernel {
  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Run(const float* a, const float* b, size_t depth, bool first,
                                  float* totals, size_t stride) {
    using Chosen = std::conditional_t<kExact, RegisterTile<HeliumRegisters>, Tile>;
    Chosen::template Run<kExact, kUsedRows>(a, b, depth, first, totals, stride);
  }
};

struct PortGemmKernels : DefaultGemmKernels {
  using Microkernel = HeliumMicrokernel;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_CORTEX_M_HELIUM_GEMM_H_
