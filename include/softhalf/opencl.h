/* The OpenCL port. Configure with -DSOFTHALF_OPENCL=ON, and link softhalf::opencl. The operations
 * are in softhalf/gpu.h, and take buffers or sub-buffers as softhalf_gpu_at(cl_mem, offset). */
#ifndef SOFTHALF_OPENCL_H_
#define SOFTHALF_OPENCL_H_

#include "softhalf/gpu.h"

SOFTHALF_BEGIN_C

/* A pointer to this is a cl_command_queue, so this header needs none of OpenCL's. */
struct _cl_command_queue; /* NOLINT(bugprone-reserved-identifier) */

/* A handle that retains `queue`, which must be in order, and enqueues on it. Null options are the
 * defaults.
 *
 * A kernel is compiled by the first call that needs it. Handles that live at the same time share
 * what they compile, if they have one context, device and set of build options. */
SOFTHALF_API softhalf_status softhalf_opencl_create(struct _cl_command_queue* queue,
                                                    const softhalf_gpu_options* options,
                                                    softhalf_gpu** gpu);

/* The devices of all platforms. SOFTHALF_NO_DEVICE, and a count of 0, if there is none. */
SOFTHALF_API softhalf_status softhalf_opencl_device_count(size_t* count);

/* A handle with a context and a queue of its own, on one of those devices. */
SOFTHALF_API softhalf_status softhalf_opencl_open(size_t device,
                                                  const softhalf_gpu_options* options,
                                                  softhalf_gpu** gpu);

/* A handle's queue, for work of your own. Null if it is not a handle of this port. */
SOFTHALF_API struct _cl_command_queue* softhalf_opencl_queue(const softhalf_gpu* gpu);

SOFTHALF_END_C

#endif /* SOFTHALF_OPENCL_H_ */
