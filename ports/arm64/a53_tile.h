// The 8 x 12 tile, scheduled for the in-order Cortex-A53.
//
// There a 128-bit load stalls FMLA for two cycles, a 64-bit one for one, and an integer load for
// none. So each vector comes as `ldr d`, `ldr x` and `ins`, and one such group, with the `ins` of
// the vector before, goes with three FMLAs. A step then has five stalls in place of ten.
//
//   v0 v1, or v2 v3   A, in turns; the other two are being loaded
//   v4 v5 v6          B, each loaded again right after its eight FMLAs
//   v8 to v31         the sums: v(8 + 8 j + i) is row i of B's vector j
#ifndef SOFTHALF_PORTS_ARM64_A53_TILE_H_
#define SOFTHALF_PORTS_ARM64_A53_TILE_H_

#define SOFTHALF_FMLA(sum, b, a, lane) "fmla v" #sum ".4s, v" #b ".4s, v" #a ".s[" #lane "]\n"

// Starts to load one vector, and ends the last.
#define SOFTHALF_LOAD(next, address, offset, last, fmla) \
  "ldr d" #next ", [%[" #address "], #" #offset          \
  "]\n"                                                  \
  "ins v" #last ".d[1], %[half]\n" fmla "ldr %[half], [%[" #address "], #" #offset " + 8]\n"

// One value of k. It reads one step past the panels, for which they have room.
// clang-format off
#define SOFTHALF_STEP(low, high, next_low, next_high)                                       \
  SOFTHALF_LOAD(6, b, 32, 5, SOFTHALF_FMLA(8, 4, low, 0))                                   \
  SOFTHALF_FMLA(9, 4, low, 1) SOFTHALF_FMLA(10, 4, low, 2)                                  \
  SOFTHALF_LOAD(next_low, a, 32, 6, SOFTHALF_FMLA(11, 4, low, 3))                           \
  SOFTHALF_FMLA(12, 4, high, 0) SOFTHALF_FMLA(13, 4, high, 1)                               \
  SOFTHALF_LOAD(next_high, a, 48, next_low, SOFTHALF_FMLA(14, 4, high, 2))                  \
  SOFTHALF_FMLA(15, 4, high, 3) SOFTHALF_FMLA(16, 5, low, 0)                                \
  SOFTHALF_LOAD(4, b, 48, next_high, SOFTHALF_FMLA(17, 5, low, 1))                          \
  SOFTHALF_FMLA(18, 5, low, 2) SOFTHALF_FMLA(19, 5, low, 3)                                 \
  SOFTHALF_FMLA(20, 5, high, 0) "prfm pldl1keep, [%[b], #512]\n"                            \
  SOFTHALF_FMLA(21, 5, high, 1) "add %[a], %[a], #32\n"                                     \
  SOFTHALF_FMLA(22, 5, high, 2) "add %[b], %[b], #48\n"                                     \
  SOFTHALF_FMLA(23, 5, high, 3) "subs %[depth], %[depth], #1\n"                             \
  SOFTHALF_FMLA(24, 6, low, 0) SOFTHALF_FMLA(25, 6, low, 1)                                 \
  SOFTHALF_LOAD(5, b, 16, 4, SOFTHALF_FMLA(26, 6, low, 2))                                  \
  SOFTHALF_FMLA(27, 6, low, 3) SOFTHALF_FMLA(28, 6, high, 0) SOFTHALF_FMLA(29, 6, high, 1)  \
  SOFTHALF_FMLA(30, 6, high, 2) SOFTHALF_FMLA(31, 6, high, 3)

// Adds a row of sums to its totals, or to +0.
#define SOFTHALF_ADD_ROW(first, second, third)             \
  "cbnz %w[is_first], 3f\n"                                \
  "ld1 {v4.4s-v6.4s}, [%[totals]]\n"                       \
  "3: fadd v0.4s, v4.4s, v" #first ".4s\n"                 \
  "fadd v1.4s, v5.4s, v" #second ".4s\n"                   \
  "fadd v2.4s, v6.4s, v" #third ".4s\n"                    \
  "st1 {v0.4s-v2.4s}, [%[totals]], %[stride]\n"
// clang-format on

namespace softhalf::SOFTHALF_LEVEL {

struct A53Microkernel : Fp32Microkernel {
  static_assert(kRows == 8 && kCols == 12);

  template <bool kExact, size_t kUsedRows>
  static SOFTHALF_INLINE void Run(const float* a, const float* b, size_t depth, bool first,
                                  float* totals, size_t stride) {
    if constexpr (!kExact || kUsedRows < kRows) {
      Fp32Microkernel::Run<kExact, kUsedRows>(a, b, depth, first, totals, stride);
    } else {
      uint64_t half;
      // clang-format off
      asm volatile(
          ".irp sum, 8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
          "movi v\\sum\\().4s, #0\n"
          ".endr\n"
          "ldp q0, q1, [%[a]]\n"
          "ldr q4, [%[b]]\n"
          "ldr d5, [%[b], #16]\n"
          "ldr %[half], [%[b], #24]\n"
          "1:\n" SOFTHALF_STEP(0, 1, 2, 3) "b.eq 2f\n" SOFTHALF_STEP(2, 3, 0, 1) "b.ne 1b\n"
          "2: movi v4.4s, #0\n movi v5.4s, #0\n movi v6.4s, #0\n"
          SOFTHALF_ADD_ROW(8, 16, 24) SOFTHALF_ADD_ROW(9, 17, 25) SOFTHALF_ADD_ROW(10, 18, 26)
          SOFTHALF_ADD_ROW(11, 19, 27) SOFTHALF_ADD_ROW(12, 20, 28) SOFTHALF_ADD_ROW(13, 21, 29)
          SOFTHALF_ADD_ROW(14, 22, 30) SOFTHALF_ADD_ROW(15, 23, 31)
          : [a] "+&r"(a), [b] "+&r"(b), [depth] "+&r"(depth), [totals] "+&r"(totals),
            [half] "=&r"(half)
          : [is_first] "r"(uint32_t{first}), [stride] "r"(stride * sizeof(float))
          : "cc", "memory", "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v8", "v9", "v10", "v11",
            "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23",
            "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
      // clang-format on
    }
  }
};

}  // namespace softhalf::SOFTHALF_LEVEL

#undef SOFTHALF_FMLA
#undef SOFTHALF_LOAD
#undef SOFTHALF_STEP
#undef SOFTHALF_ADD_ROW

#endif  // SOFTHALF_PORTS_ARM64_A53_TILE_H_
