/* The CUDA port. Configure with -DSOFTHALF_CUDA=ON, and link softhalf::cuda. The operations are in
 * softhalf/gpu.h, and take device pointers as softhalf_gpu_at(pointer, 0). */
#ifndef SOFTHALF_CUDA_H_
#define SOFTHALF_CUDA_H_

#include "softhalf/gpu.h"

SOFTHALF_BEGIN_C

/* A pointer to this is a cudaStream_t, so this header needs none of CUDA's. */
struct CUstream_st;

/* SOFTHALF_NO_DEVICE, and a count of 0, if there is no driver or no device. */
SOFTHALF_API softhalf_status softhalf_cuda_device_count(size_t* count);

/* A handle that enqueues on `stream`, which belongs to the device with this ordinal and must
 * outlive the handle. A null stream is the default one, and null options are the defaults.
 *
 * Handles are cheap: keep one for each stream. Their calls leave the thread's current device as
 * they found it. */
SOFTHALF_API softhalf_status softhalf_cuda_create(size_t device, struct CUstream_st* stream,
                                                  const softhalf_gpu_options* options,
                                                  softhalf_gpu** gpu);

SOFTHALF_END_C

#endif /* SOFTHALF_CUDA_H_ */
