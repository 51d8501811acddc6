// The job of the GEMM kernels.
#ifndef SOFTHALF_OPS_GEMM_DEVICE_JOB_H_
#define SOFTHALF_OPS_GEMM_DEVICE_JOB_H_

#include "gpu/device/abi.h"

typedef struct {
  spec_u32 rows, cols, depth;
  float alpha, beta;
  spec_u32 flags, function;
  spec_u32 runs_at_once;  // in gpu_gemm_rows: a power of two, up to the size of the group
} gpu_gemm_job;

// The columns that an item of gpu_gemm_rows takes.
#define GPU_QUAD 4

#endif  // SOFTHALF_OPS_GEMM_DEVICE_JOB_H_
