// From the totals to C: alpha, beta, the bias, the activation, and one rounding.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_EPILOGUE_H_
#define SOFTHALF_OPS_GEMM_DEVICE_EPILOGUE_H_

#include "gpu/device/octet.h"
#include "ops/activation/device_functions.h"
#include "ops/gemm/device_job.h"

// `old` and `bias` count only if the job has them.
SPEC_FUNCTION float gpu_linear_part(gpu_gemm_job job, int has_bias, float total, float old,
                                    float bias) {
  // Adding to -0 changes nothing, so it stands for "no term yet".
  const int has_term = job.depth > 0 || job.beta != 0.0f || has_bias;
  float result = job.depth > 0 ? job.alpha * total : spec_float(has_term ? SPEC_SIGN : 0);
  if (job.beta != 0.0f) result += job.beta * old;
  return has_bias ? result + bias : result;
}

SPEC_FUNCTION void gpu_finish_element(gpu_line bias, gpu_line c, spec_u32 col, gpu_gemm_job job,
                                      float total) {
  float result =
      gpu_linear_part(job, bias.dtype != GPU_NONE, total, job.beta != 0.0f ? gpu_get(c, col) : 0.0f,
                      gpu_get_or(bias, col, 0.0f));
  if (job.function != 0) result = gpu_activate(job.function, SPEC_NEGATIVE_SLOPE, result).value;
  gpu_put_result(c, col, job.flags, result);
}

// For a constant `count` of 4 or 8 elements, of which some may be beyond C.
SPEC_FUNCTION void gpu_finish_some(gpu_line bias, gpu_line c, spec_u32 col, spec_u32 count,
                                   gpu_gemm_job job, gpu_octet totals) {
  gpu_octet old = totals, biases = totals;
  if (job.beta != 0.0f) old = gpu_load_some(c, col, job.cols, count);
  if (bias.dtype != GPU_NONE) biases = gpu_load_some(bias, col, job.cols, count);
  GPU_FOR_LANES (i, count) {
    totals.at[i] =
        gpu_linear_part(job, bias.dtype != GPU_NONE, totals.at[i], old.at[i], biases.at[i]);
  }
  gpu_store_some(c, col, job.cols, count, job.flags,
                 gpu_activate_in_turn(job.function, SPEC_NEGATIVE_SLOPE, totals));
}

// Finishes an item's rows of quads, which start at `at`. The loop is long, and so rolled. Registers
// cannot be indexed, so each turn takes the first row and moves the others up.
#define GPU_FINISH_ROWS(at, totals, item_rows, quads)                                    \
  GPU_ROLLED                                                                             \
  for (const spec_u32 last = gpu_min((at).row + (item_rows), job.rows); (at).row < last; \
       ++(at).row) {                                                                     \
    gpu_finish_some(GPU_ROW(bias, at), GPU_ROW(c, at), (at).col, GPU_QUAD*(quads), job,  \
                    gpu_join_quads((totals)[0], (totals)[(quads) - 1]));                 \
    GPU_FOR_LANES (later, ((item_rows) - 1) * (quads))                                   \
      (totals)[later] = (totals)[later + (quads)];                                       \
  }

#endif  // SOFTHALF_OPS_GEMM_DEVICE_EPILOGUE_H_
