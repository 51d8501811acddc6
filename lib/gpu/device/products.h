// The steps of a sum of products in registers, which GEMM, convolution and attention share.
#ifndef SOFTHALF_GPU_DEVICE_PRODUCTS_H_
#define SOFTHALF_GPU_DEVICE_PRODUCTS_H_

#include "gpu/device/octet.h"

SPEC_FUNCTION float gpu_add_term(int is_fused, float sum, float a, float b) {
  return is_fused ? gpu_fuse(a, b, sum) : sum + a * b;
}

SPEC_FUNCTION gpu_quad gpu_add_terms(int is_fused, gpu_quad sums, float a, gpu_quad b) {
  if (is_fused) return gpu_add_exact_product(sums, a, b);
  return gpu_add_product(sums, a, b);
}

// Adds the outer product of a and b to 4 x 4 sums.
SPEC_FUNCTION void gpu_add_outer(int is_fused, gpu_quad* sums, gpu_quad a, gpu_quad b) {
  sums[0] = gpu_add_terms(is_fused, sums[0], a.x, b);
  sums[1] = gpu_add_terms(is_fused, sums[1], a.y, b);
  sums[2] = gpu_add_terms(is_fused, sums[2], a.z, b);
  sums[3] = gpu_add_terms(is_fused, sums[3], a.w, b);
}

// The same for `depth` terms of two panels in local memory. Each kind of sum has its own loop.
SPEC_FUNCTION void gpu_add_panels(int is_fused, gpu_quad* sums, GPU_LOCAL const float* a,
                                  spec_u32 a_pitch, GPU_LOCAL const float* b, spec_u32 b_pitch,
                                  spec_u32 depth) {
#define GPU_EACH_TERM(fuses)                                                   \
  for (spec_u32 term = 0; term < depth; ++term)                                \
  gpu_add_outer(fuses, sums, *(GPU_LOCAL const gpu_quad*)(a + term * a_pitch), \
                *(GPU_LOCAL const gpu_quad*)(b + term * b_pitch))
  if (is_fused) {
    GPU_EACH_TERM(1);
  } else {
    GPU_EACH_TERM(0);
  }
#undef GPU_EACH_TERM
}

SPEC_FUNCTION void gpu_transpose(gpu_quad* square) {
  const gpu_quad turned[4] = {{square[0].x, square[1].x, square[2].x, square[3].x},
                              {square[0].y, square[1].y, square[2].y, square[3].y},
                              {square[0].z, square[1].z, square[2].z, square[3].z},
                              {square[0].w, square[1].w, square[2].w, square[3].w}};
  GPU_UNROLL
  for (spec_u32 i = 0; i < 4; ++i) square[i] = turned[i];
}

// Returns the first of 4 x 4 sums' rows, and moves the others up. It serves a rolled loop.
SPEC_FUNCTION gpu_octet gpu_take_row(gpu_quad* sums) {
  const gpu_octet first = gpu_join_quads(sums[0], gpu_zero_quad());
  sums[0] = sums[1];
  sums[1] = sums[2];
  sums[2] = sums[3];
  return first;
}

// Adds the sums of one of GEMM's runs to the totals, and clears them.
SPEC_FUNCTION void gpu_end_run(gpu_quad* totals, gpu_quad* run, spec_u32 count) {
  GPU_FOR_LANES (s, count) {
    totals[s] = totals[s] + run[s];
    run[s] = gpu_zero_quad();
  }
}

#endif  // SOFTHALF_GPU_DEVICE_PRODUCTS_H_
