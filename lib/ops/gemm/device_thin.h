// GEMM for up to 4 rows and a 16-bit B whose lines are whole, aligned octets. It is bound by
// memory, so B is read once, in whole sectors, with several loads of each item in flight.
//
// The runs of the summation order are independent. So a group takes a strip of columns and
// `runs_at_once` runs, with an item for each run and
//
//   8 columns    if B is [K,N]. Its loads go straight to the registers.
//   1 column     if B is [N,K]. Items would then read 256 bytes apart, so B goes through
//                local memory: four neighbours load 64 bytes of one item's run.
//
// A is widened into local memory, 32 terms of each run at a time. The runs' sums meet there too,
// and are added in order.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_THIN_H_
#define SOFTHALF_OPS_GEMM_DEVICE_THIN_H_

#include "gpu/device/products.h"
#include "ops/gemm/device_epilogue.h"
#include "spec/sums.h"

#define THIN_ALONG_K (GPU_VARIANT != 0)
#define THIN_OCTETS (THIN_STAGE / GPU_OCTET)

// Of a run that an item sums.
typedef struct {
  GPU_LOCAL const float* a;  // its stage of the first row
  spec_u32 row_pitch, rows;
  int is_fused;
} gpu_thin_run;

SPEC_FUNCTION gpu_octet gpu_staged_terms(gpu_thin_run run, spec_u32 row, spec_u32 octet) {
  GPU_LOCAL const gpu_quad* quads =
      (GPU_LOCAL const gpu_quad*)(run.a + row * run.row_pitch + octet * GPU_OCTET);
  return gpu_join_quads(quads[0], quads[1]);
}

// Adds eight terms of one column. sums[row] has the sum in its first element.
SPEC_FUNCTION void gpu_add_along(gpu_thin_run run, spec_u32 octet, gpu_octet b, gpu_octet* sums) {
  GPU_FOR_LANES (row, THIN_ROWS) {
    if (row >= run.rows) break;
    const gpu_octet a = gpu_staged_terms(run, row, octet);
    if (run.is_fused) {
      GPU_FOR_LANES (i, GPU_OCTET) sums[row].at[0] = gpu_fuse(a.at[i], b.at[i], sums[row].at[0]);
    } else {
      GPU_FOR_LANES (i, GPU_OCTET) sums[row].at[0] += a.at[i] * b.at[i];
    }
  }
}

// Adds one term of eight columns.
SPEC_FUNCTION void gpu_add_across(gpu_thin_run run, spec_u32 term, gpu_octet b, gpu_octet* sums) {
  GPU_FOR_LANES (row, THIN_ROWS) {
    if (row >= run.rows) break;
    const float a = run.a[row * run.row_pitch + term];
    if (run.is_fused) {
      GPU_FOR_LANES (i, GPU_OCTET) sums[row].at[i] = gpu_fuse(a, b.at[i], sums[row].at[i]);
    } else {
      GPU_FOR_LANES (i, GPU_OCTET) sums[row].at[i] += a * b.at[i];
    }
  }
}

// The octet of B that starts at a column and a term, or zeros outside.
SPEC_FUNCTION gpu_words4 gpu_fetch_octet(gpu_line b, spec_u32 col_stride, gpu_gemm_job job,
                                         spec_u32 col, spec_u32 k) {
  gpu_words4 words = {0, 0, 0, 0};
  if (col < job.cols && k < job.depth)
    words = ((GPU_GLOBAL const gpu_words4*)b.data)[(col * col_stride + k * b.step) / GPU_OCTET];
  return words;
}

GPU_KERNELS(gpu_gemm_thin, 2, THIN_ITEMS)
(GPU_TENSOR(a), GPU_TENSOR(b), GPU_TENSOR(bias), GPU_TENSOR(c), GPU_JOB_WITH_LOCAL(gpu_gemm_job)) {
  const spec_u32 runs = job.runs_at_once, width = THIN_COLS(THIN_ALONG_K, runs);
  const spec_u32 strips = (job.cols + width - 1) / width, matrix = gpu_group_of(slice) / strips;
  const spec_u32 first_col = gpu_group_of(slice) % strips * width, results = job.rows * width;
  const spec_u32 lanes = THIN_ITEMS / runs, own_run = gpu_item() / lanes;
  const spec_u32 own_col = gpu_item() % lanes * (THIN_ALONG_K ? 1 : GPU_OCTET);
  GPU_LOCAL float* const totals = GPU_LOCAL_MEMORY;
  GPU_LOCAL float* const shared = totals + results;
  GPU_LOCAL gpu_words4* const b_stage =
      (GPU_LOCAL gpu_words4*)(shared + job.rows * THIN_A_FLOATS(THIN_ALONG_K));
  const gpu_line b = GPU_AT(b, matrix * b_layout.batch_stride);
  const gpu_thin_run run = {shared + own_run * THIN_A_PITCH, runs * THIN_A_PITCH, job.rows,
                            a_layout.dtype != GPU_FP32};

  // For B's stage: the column and the first term of each octet that this item brings in.
  spec_u32 fed_col[THIN_OCTETS], fed_k[THIN_OCTETS];
  GPU_FOR_LANES (i, THIN_OCTETS) {
    const spec_u32 reader = (i * THIN_ITEMS + gpu_item()) / THIN_OCTETS;
    fed_col[i] = first_col + reader % lanes;
    fed_k[i] = reader / lanes * SPEC_GEMM_RUN + gpu_item() % THIN_OCTETS * GPU_OCTET;
  }
  spec_u32 start = 0;
  do {
    gpu_octet sums[THIN_ROWS];
    GPU_FOR_LANES (row, THIN_ROWS) sums[row] = gpu_splat(0.0f);
    spec_u32 k = start;
    GPU_ROLLED
    do {
      gpu_words4 words[GPU_OCTET];
      if (THIN_ALONG_K) {
        GPU_FOR_LANES (i, THIN_OCTETS)
          words[i] = gpu_fetch_octet(b, b_layout.row_stride, job, fed_col[i], k + fed_k[i]);
      }
      for (spec_u32 i = gpu_item(); i < job.rows * runs * THIN_OCTETS; i += THIN_ITEMS) {
        const spec_u32 line = i / THIN_OCTETS, term = i % THIN_OCTETS * GPU_OCTET;
        const gpu_octet x = gpu_load(gpu_open(a_memory, a_layout, matrix, line / runs),
                                     k + line % runs * SPEC_GEMM_RUN + term, job.depth);
        gpu_set_local(shared + (line * THIN_A_PITCH + term), x);
      }
      if (THIN_ALONG_K) {
        GPU_FOR_LANES (i, THIN_OCTETS) {
          const spec_u32 n = i * THIN_ITEMS + gpu_item();
          b_stage[n / THIN_OCTETS * THIN_B_PITCH + n % THIN_OCTETS] = words[i];
        }
      }
      gpu_local_barrier();
      GPU_ROLLED
      for (spec_u32 octet = 0; octet < THIN_OCTETS; ++octet) {
        if (THIN_ALONG_K) {
          gpu_add_along(run, octet,
                        gpu_widen_octet(b.dtype, b_stage[gpu_item() * THIN_B_PITCH + octet]), sums);
          continue;
        }
        const spec_u32 first = k + own_run * SPEC_GEMM_RUN + octet * GPU_OCTET;
        GPU_FOR_LANES (i, GPU_OCTET)
          words[i] = gpu_fetch_octet(b, 1, job, first_col + own_col, first + i);
        GPU_FOR_LANES (i, GPU_OCTET)
          gpu_add_across(run, octet * GPU_OCTET + i, gpu_widen_octet(b.dtype, words[i]), sums);
      }
      gpu_local_barrier();
      k += THIN_STAGE;
    } while (k < start + SPEC_GEMM_RUN);

    GPU_FOR_LANES (row, THIN_ROWS) {
      if (row >= job.rows) break;
      GPU_LOCAL float* at = shared + (own_run * results + row * width + own_col);
      if (THIN_ALONG_K) *at = sums[row].at[0];
      if (!THIN_ALONG_K) gpu_set_local(at, sums[row]);
    }
    gpu_local_barrier();
    for (spec_u32 i = gpu_item(); i < results; i += THIN_ITEMS) {
      float total = start > 0 ? totals[i] : 0.0f;
      for (spec_u32 j = 0; j < runs; ++j) total += shared[j * results + i];
      totals[i] = total;
    }
    gpu_local_barrier();
    start += runs * SPEC_GEMM_RUN;
  } while (start < job.depth);

  for (spec_u32 i = gpu_item(); i < results; i += THIN_ITEMS) {
    const gpu_position at = {matrix, i / width, first_col + i % width, 0};
    if (at.col < job.cols)
      gpu_finish_element(GPU_ROW(bias, at), GPU_ROW(c, at), at.col, job, totals[i]);
  }
}

#endif  // SOFTHALF_OPS_GEMM_DEVICE_THIN_H_
