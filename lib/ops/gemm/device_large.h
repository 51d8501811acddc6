// GEMM for operands of one 16-bit type whose lines are whole, aligned octets. A group takes
// 128 x 128 sums, and an item 8 x 8 of them. For each 16 terms an item does
//
//   2 global loads of 16 bytes    which are on their way while it multiplies the terms before
//   64 local loads of 16 bytes
//   1024 multiply-adds
//   1 barrier                     as there are two pairs of panels, which take turns
//
// A panel holds 16 lines of 128 floats, one line for each term. It has no padding, so that all four
// fit the 32 KiB of OpenCL's least device. Two permutations keep the banks apart instead:
//
//   index    0 1 2 3  8 9 10 11 ... 123 | 4 5 6 7  12 13 14 15 ... 127
//   place    0 1 2 3  4 5  6  7 ...  63 | 64 ...                   127
//
// gives neighbouring items neighbouring quads. And in the last 8 lines, bit 4 of the place is
// flipped, which parts the two items that transpose one row.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_LARGE_H_
#define SOFTHALF_OPS_GEMM_DEVICE_LARGE_H_

#include "ops/gemm/device_epilogue.h"
#include "spec/sums.h"

#define LARGE_HAS(trait) ((GPU_VARIANT & (trait)) != 0)
#define LARGE_HALF (LARGE_SIDE / 2)
#define LARGE_FLIP(term) (((term) & 8) * 2)
#define LARGE_QUADS 16  // of an item's sums
#define LARGE_BAND 8    // rows of tiles that run together, and so share B in the L2 cache

// An item's part in filling a panel: one octet, which lies along k or across it.
typedef struct {
  GPU_GLOBAL const gpu_words4* next;
  spec_u32 step;  // in octets
  spec_u32 term, place;
} gpu_feed;

// What lies beyond the operand's `count` rows is fed from its last, and is never stored.
SPEC_FUNCTION gpu_feed gpu_start_feed(gpu_line operand, spec_u32 pitch, int along_k, spec_u32 first,
                                      spec_u32 count, spec_u32 k) {
  const spec_u32 term = along_k ? gpu_item() % 2 * GPU_OCTET : gpu_item() / 16;
  const spec_u32 place = along_k ? gpu_item() / 2 : gpu_item() % 16 * 4;
  const spec_u32 index = place % LARGE_HALF / 4 * 8 + place / LARGE_HALF * 4 + place % 4;
  const spec_u32 i = gpu_min(first + index, count - (along_k ? 1 : GPU_OCTET));
  const spec_u32 start = along_k ? i * pitch + (k + term) : (k + term) * pitch + i;
  const gpu_feed feed = {(GPU_GLOBAL const gpu_words4*)operand.data + start / GPU_OCTET,
                         LARGE_DEPTH / GPU_OCTET * (along_k ? 1 : pitch), term,
                         term * LARGE_SIDE + (place ^ LARGE_FLIP(term))};
  return feed;
}

// Zeros once it is `left` terms or more into its panel.
SPEC_FUNCTION gpu_words4 gpu_fetch(gpu_feed* feed, int left) {
  gpu_words4 words = {0, 0, 0, 0};
  if ((int)feed->term < left) words = *feed->next;
  feed->next += feed->step;
  return words;
}

SPEC_FUNCTION void gpu_deliver(GPU_LOCAL float* at, int along_k, spec_u32 dtype, gpu_words4 words) {
  const gpu_octet x = gpu_widen_octet(dtype, words);
  if (along_k) {
    GPU_FOR_LANES (i, GPU_OCTET) at[i * LARGE_SIDE] = x.at[i];
  } else {
    *(GPU_LOCAL gpu_quad*)at = gpu_quad_of(x, 0);
    *(GPU_LOCAL gpu_quad*)(at + LARGE_HALF) = gpu_quad_of(x, 4);
  }
}

SPEC_FUNCTION void gpu_multiply_panels(GPU_LOCAL const float* panels, spec_u32 a_place,
                                       spec_u32 b_place, gpu_quad* sums) {
  GPU_FOR_LANES (term, LARGE_DEPTH) {
    GPU_LOCAL const gpu_quad* a =
        (GPU_LOCAL const gpu_quad*)(panels + term * LARGE_SIDE + (a_place ^ LARGE_FLIP(term)));
    GPU_LOCAL const gpu_quad* b =
        (GPU_LOCAL const gpu_quad*)(panels + LARGE_PANEL + term * LARGE_SIDE +
                                    (b_place ^ LARGE_FLIP(term)));
    const gpu_octet x = gpu_join_quads(a[0], a[LARGE_HALF / 4]);
    const gpu_quad low = b[0], high = b[LARGE_HALF / 4];
    GPU_FOR_LANES (row, GPU_OCTET) {
      sums[2 * row] = gpu_add_exact_product(sums[2 * row], x.at[row], low);
      sums[2 * row + 1] = gpu_add_exact_product(sums[2 * row + 1], x.at[row], high);
    }
  }
}

// The first element of a group's tile.
SPEC_FUNCTION gpu_position gpu_large_corner(gpu_gemm_job job, spec_u32 tile) {
  const spec_u32 down = (job.rows + LARGE_SIDE - 1) / LARGE_SIDE;
  const spec_u32 across = (job.cols + LARGE_SIDE - 1) / LARGE_SIDE;
  const spec_u32 own = tile % (down * across), top = own / (LARGE_BAND * across) * LARGE_BAND;
  const spec_u32 height = gpu_min(down - top, LARGE_BAND), in_band = own - top * across;
  const gpu_position corner = {tile / (down * across), (top + in_band % height) * LARGE_SIDE,
                               in_band / height * LARGE_SIDE, 0};
  return corner;
}

GPU_KERNELS(gpu_gemm_large, 8, LARGE_ITEMS)
(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c), GPU_TENSOR(carry),
 GPU_JOB_WITH_LOCAL(gpu_gemm_job)) {
  const int a_along_k = LARGE_HAS(LARGE_A_ALONG_K), b_along_k = LARGE_HAS(LARGE_B_ALONG_K);
  const spec_u32 dtype = LARGE_HAS(LARGE_FP16) ? GPU_FP16 : GPU_BF16;
  gpu_position at = gpu_large_corner(job, gpu_group_of(slice));
  gpu_feed a = gpu_start_feed(GPU_AT(a, at.matrix * a_layout.batch_stride),
                              a_along_k ? a_layout.row_stride : a_layout.col_stride, a_along_k,
                              at.row, job.rows, slice.begin);
  gpu_feed b = gpu_start_feed(GPU_AT(b, at.matrix * b_layout.batch_stride),
                              b_along_k ? b_layout.row_stride : b_layout.col_stride, b_along_k,
                              at.col, job.cols, slice.begin);
  // A warp is 4 items down and 8 across, so each of its local loads is at most 128 bytes.
  const spec_u32 down = gpu_item() / 64 * 4 + gpu_item() % 32 / 8;
  const spec_u32 across = gpu_item() / 32 % 2 * 8 + gpu_item() % 8;
  GPU_GLOBAL gpu_quad* carried =
      GPU_ARRAY(gpu_quad, carry) + (gpu_group() * LARGE_QUADS * LARGE_ITEMS + gpu_item());

  gpu_quad totals[LARGE_QUADS];
  GPU_FOR_LANES (s, LARGE_QUADS)
    totals[s] = slice.begin > 0 ? carried[s * LARGE_ITEMS] : gpu_zero_quad();
  GPU_LOCAL float* const memory = GPU_LOCAL_MEMORY;
  spec_u32 panels = 0;  // where the pair starts that is to be multiplied
  int left = (int)(slice.end - slice.begin);
  gpu_deliver(memory + a.place, a_along_k, dtype, gpu_fetch(&a, left));
  gpu_deliver(memory + LARGE_PANEL + b.place, b_along_k, dtype, gpu_fetch(&b, left));
  gpu_local_barrier();
  do {
    const int after_run = left > SPEC_GEMM_RUN ? left - SPEC_GEMM_RUN : 0;
    gpu_quad run[LARGE_QUADS];
    GPU_FOR_LANES (s, LARGE_QUADS) run[s] = gpu_zero_quad();
    GPU_ROLLED
    do {
      left -= LARGE_DEPTH;
      const gpu_words4 a_next = gpu_fetch(&a, left), b_next = gpu_fetch(&b, left);
      gpu_multiply_panels(memory + panels, down * 4, across * 4, run);
      panels ^= 2 * LARGE_PANEL;
      gpu_deliver(memory + panels + a.place, a_along_k, dtype, a_next);
      gpu_deliver(memory + panels + LARGE_PANEL + b.place, b_along_k, dtype, b_next);
      gpu_local_barrier();
    } while (left > after_run);
    GPU_FOR_LANES (s, LARGE_QUADS) totals[s] = totals[s] + run[s];
  } while (left > 0);

  if (slice.end < slice.length) {
    GPU_FOR_LANES (s, LARGE_QUADS) carried[s * LARGE_ITEMS] = totals[s];
    return;
  }
  at.row += down * GPU_OCTET;
  at.col += across * GPU_OCTET;
  GPU_FINISH_ROWS(at, totals, GPU_OCTET, 2)
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_LARGE_H_
