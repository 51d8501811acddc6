#include "kernels.h"

#include <utility>

#include "dialect.h"

#include "gpu/kernels/elementwise.h"
#include "gpu/kernels/gemm_rows.h"
#include "gpu/kernels/gemm_tiles.h"
#include "gpu/kernels/indices.h"
#include "gpu/kernels/norm.h"
#include "gpu/kernels/scan.h"
#include "gpu/kernels/softmax.h"

// The tests' emulator knows kernels in another way.
#ifndef GPU_FUNCTION
#define GPU_FUNCTION(...) reinterpret_cast<const void*>(__VA_ARGS__)
#endif

namespace softhalf::cuda {
namespace {

template <unsigned kIndex>
const void* TileFunction() {
  constexpr auto kKernel = static_cast<gpu::Kernel>(gpu::kFirstTile + kIndex);
  constexpr gpu::TileShape kShape = ShapeOf(kKernel);
  if constexpr (kShape.is_for_cpus) {
    return nullptr;
  } else {
    static_assert(kShape.width == TILE_WIDTH);
    return GPU_FUNCTION(gpu_gemm_tiles<kShape.items_down, kShape.items_across, kShape.item_rows,
                                       kShape.item_vectors, kShape.depth, IsFused(kKernel)>);
  }
}

template <unsigned... kTiles>
const void* Find(gpu::Kernel kernel, std::integer_sequence<unsigned, kTiles...> /*tiles*/) {
#define SOFTHALF_FUNCTION(file, name) GPU_FUNCTION(gpu_##name),
  const void* const functions[] = {SOFTHALF_FOR_EACH_KERNEL(SOFTHALF_FUNCTION)
                                       TileFunction<kTiles>()...};
  return functions[IndexOf(kernel)];
}

}  // namespace

const void* FunctionOf(gpu::Kernel kernel) {
  return Find(kernel, std::make_integer_sequence<unsigned, gpu::kKernelCount - gpu::kFirstTile>());
}

}  // namespace softhalf::cuda
