// The kernels that a port must be able to launch.
#ifndef SOFTHALF_GPU_KERNEL_LIST_H_
#define SOFTHALF_GPU_KERNEL_LIST_H_

#include <stddef.h>

// SOFTHALF_FOR_EACH_KERNEL(MACRO) gives MACRO(source, name without the prefix gpu_). The build
// makes it from the lines that start with GPU_KERNEL.
#include "kernel_names.h"

namespace softhalf {
namespace gpu {

// The constants of one instance of gpu_gemm_tiles. An item holds item_rows * item_vectors vectors
// of `width` floats, twice: the current run and the total.
struct TileShape {
  unsigned items_down, items_across;
  unsigned item_rows, item_vectors, width;
  unsigned depth;
  bool is_for_cpus;
  bool must_be_filled;  // or else a smaller one is faster

  constexpr unsigned items() const { return items_down * items_across; }
  constexpr unsigned rows() const { return items_down * item_rows; }
  constexpr unsigned cols() const { return items_across * item_vectors * width; }
  constexpr size_t local_bytes() const {
    return sizeof(float) * depth * (rows() + cols() + 2 * width);
  }
};

// In the order of preference. tests/gpu/compile_kernels.py reads this.
constexpr TileShape kTileShapes[] = {
    {64, 8, 4, 1, 16, 128, true, false},  // 256 x 128
    {16, 16, 8, 1, 4, 16, false, true},   // 128 x 64
    {8, 8, 4, 1, 4, 16, false, false},    // 32 x 32
    {4, 4, 4, 1, 4, 4, false, false},     // 16 x 16
};
constexpr unsigned kTileShapeCount = sizeof kTileShapes / sizeof *kTileShapes;

// After those of the list come two for each tile shape: unfused, and fused.
enum class Kernel : unsigned {
#define SOFTHALF_ENUMERATOR(file, name) name,
  SOFTHALF_FOR_EACH_KERNEL(SOFTHALF_ENUMERATOR)
#undef SOFTHALF_ENUMERATOR
      first_tile
};

constexpr unsigned IndexOf(Kernel kernel) { return static_cast<unsigned>(kernel); }
constexpr unsigned kFirstTile = IndexOf(Kernel::first_tile);
constexpr unsigned kKernelCount = kFirstTile + 2 * kTileShapeCount;

constexpr Kernel TileKernel(unsigned shape, bool is_fused) {
  return static_cast<Kernel>(kFirstTile + 2 * shape + (is_fused ? 1 : 0));
}
constexpr bool IsTile(Kernel kernel) { return kernel >= Kernel::first_tile; }
constexpr TileShape ShapeOf(Kernel tile) { return kTileShapes[(IndexOf(tile) - kFirstTile) / 2]; }
constexpr bool IsFused(Kernel tile) { return (IndexOf(tile) - kFirstTile) % 2 == 1; }

}  // namespace gpu
}  // namespace softhalf

#endif  // SOFTHALF_GPU_KERNEL_LIST_H_
