// This and all that it includes is C++14, the newest that the Jetson Nano's CUDA 10.2 takes.
#include "kernels.h"

#include <type_traits>
#include <utility>

#include "dialect.h"

#include "kernel_sources.h"

// The tests' emulator knows kernels in another way.
#ifndef GPU_FUNCTION
#define GPU_FUNCTION(...) reinterpret_cast<const void*>(__VA_ARGS__)
#endif

namespace softhalf {
namespace cuda {
namespace {

template <gpu::Kernel kKernel>
std::enable_if_t<ShapeOf(kKernel).is_for_cpus, const void*> TileFunction() {
  return nullptr;
}

template <gpu::Kernel kKernel>
std::enable_if_t<!ShapeOf(kKernel).is_for_cpus, const void*> TileFunction() {
  constexpr gpu::TileShape kShape = ShapeOf(kKernel);
  static_assert(kShape.width == TILE_WIDTH, "the dialect has one type of vector");
  return GPU_FUNCTION(gpu_gemm_tiles<kShape.items_down, kShape.items_across, kShape.item_rows,
                                     kShape.item_vectors, kShape.depth, IsFused(kKernel)>);
}

template <unsigned... kTiles>
const void* Find(gpu::Kernel kernel, std::integer_sequence<unsigned, kTiles...> /*tiles*/) {
#define SOFTHALF_FUNCTION(file, name) GPU_FUNCTION(gpu_##name),
  const void* const functions[] = {SOFTHALF_FOR_EACH_KERNEL(
      SOFTHALF_FUNCTION) TileFunction<gpu::TileKernel(kTiles / 2, kTiles % 2 == 1)>()...};
  return functions[IndexOf(kernel)];
}

}  // namespace

const void* FunctionOf(gpu::Kernel kernel) {
  return Find(kernel, std::make_integer_sequence<unsigned, gpu::kKernelCount - gpu::kFirstTile>());
}

}  // namespace cuda
}  // namespace softhalf
