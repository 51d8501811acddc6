/* The operations on a GPU, with the bits of the CPU. Get a handle from softhalf/opencl.h or
 * softhalf/cuda.h; all else is the same for both.
 *
 * softhalf_gpu_X is softhalf_X, with its argument struct, its comment and the rules of base.h,
 * except that:
 *
 * - It only enqueues work, in order with whatever else is on the handle's queue or stream. The
 *   argument struct may be reused at once. It may first compile a kernel, or allocate scratch
 *   memory on the device.
 * - What depends on the data is not known when it returns. A call with a bad index, or a step that
 *   SOFTHALF_SKIP_NON_FINITE skips, writes nothing and raises a flag on the device, which
 *   softhalf_gpu_finish reports.
 * - An operand must have, and span, fewer than 2^31 elements.
 * - It takes no workspace, and no packed weights.
 * - An OpenCL buffer must allow what the kernels do with it, and an output's may not overlap
 * another buffer of the call, as a sub-buffer does its parent.
 * - A device that has flushes_subnormals or drops_zero_signs in its softhalf_gpu_info may give
 * other bits.
 * - After SOFTHALF_DEVICE_ERROR, or SOFTHALF_NO_RESOURCES from a driver that fails between two
 *   launches, the outputs are undefined. Any other refusal has enqueued nothing.
 *
 * A handle serves one thread at a time. Different handles are independent. */
#ifndef SOFTHALF_GPU_H_
#define SOFTHALF_GPU_H_

#include "softhalf/softhalf.h"

SOFTHALF_BEGIN_C

/* A queue or stream, the kernels for its device, and a little device memory. */
typedef struct softhalf_gpu softhalf_gpu;

/* Where an operand starts. A null `memory` is an absent operand. */
typedef struct softhalf_gpu_buffer {
  void* memory;  /* a cl_mem, or a CUDA device pointer */
  size_t offset; /* in bytes: a multiple of the element size */
} softhalf_gpu_buffer;

/* The operand that starts `offset` bytes into `memory`. */
static inline softhalf_gpu_buffer softhalf_gpu_at(const void* memory, size_t offset) {
  softhalf_gpu_buffer buffer = {(void*)memory, offset};
  return buffer;
}

/* Limits below those that the device reports. 0 sets none. They never change a result. */
typedef struct softhalf_gpu_options {
  size_t struct_size;
  size_t max_group_size;  /* work-items in a work-group, or threads in a block */
  size_t max_local_bytes; /* local or shared memory for each of those: at least 1024 */
  /* About how many arithmetic operations one launch gives each compute unit, so that a display's
   * watchdog does not end it. 0 means 2^29, or no limit if the device says that it has no watchdog.
   */
  uint64_t launch_work;
  const char* build_options; /* OpenCL only: more options for the compiler, or null */
} softhalf_gpu_options;

/* The limits of the device alone. */
static inline softhalf_gpu_options softhalf_gpu_options_defaults(void) {
  softhalf_gpu_options options;
  memset(&options, 0, sizeof options);
  options.struct_size = sizeof options;
  return options;
}

/* A handle's device, with the limits that the handle keeps to. */
typedef struct softhalf_gpu_info {
  char name[256];
  int32_t is_cpu;
  size_t compute_units, max_group_size, max_local_bytes;
  uint64_t max_buffer_bytes, memory_bytes;
  uint64_t launches; /* of kernels, so far */
  /* An OpenCL device that flushes fp32 subnormals, or was told to by build_options. It gives the
   * CPU's bits only while no fp32 value is subnormal and no product overflows. */
  int32_t flushes_subnormals;
  /* The same for one that takes -0 for +0. The sign of a zero may then differ, and what follows
   * from it. */
  int32_t drops_zero_signs;
} softhalf_gpu_info;

/* Lives as long as the handle. Null for a null handle. */
SOFTHALF_API const softhalf_gpu_info* softhalf_gpu_describe(const softhalf_gpu* gpu);

/* What the driver said about its last failure: the compiler's log after SOFTHALF_BUILD_FAILED, and
 * otherwise the function and its error. Never null. Valid until the next call on the handle. */
SOFTHALF_API const char* softhalf_gpu_log(const softhalf_gpu* gpu);

/* Waits for all enqueued work, then reports and lowers the device's flags: SOFTHALF_BAD_VALUE if a
 * call met a bad index, or else SOFTHALF_NON_FINITE if a step was skipped. */
SOFTHALF_API softhalf_status softhalf_gpu_finish(softhalf_gpu* gpu);

/* Frees the handle, but no buffer of softhalf_gpu_allocate, so free those first. Work that is
 * enqueued still completes. Null is ignored. */
SOFTHALF_API void softhalf_gpu_destroy(softhalf_gpu* gpu);

/* Memory, for callers who have none of their own. */

/* Its contents are undefined. SOFTHALF_TOO_LARGE if it is over the device's limit for one buffer,
 * and SOFTHALF_NO_RESOURCES if the device is out of memory. 0 bytes give a null buffer. */
SOFTHALF_API softhalf_status softhalf_gpu_allocate(softhalf_gpu* gpu, size_t bytes,
                                                   softhalf_gpu_buffer* buffer);

/* Work that is enqueued still completes. A null buffer is ignored. */
SOFTHALF_API void softhalf_gpu_free(softhalf_gpu* gpu, softhalf_gpu_buffer buffer);

/* Each copies after all enqueued work, and waits for the copy. */
SOFTHALF_API softhalf_status softhalf_gpu_upload(softhalf_gpu* gpu, const void* source,
                                                 size_t bytes, softhalf_gpu_buffer destination);
SOFTHALF_API softhalf_status softhalf_gpu_download(softhalf_gpu* gpu, softhalf_gpu_buffer source,
                                                   size_t bytes, void* destination);

/* See convert.h. */
SOFTHALF_API softhalf_status softhalf_gpu_convert(softhalf_gpu* gpu,
                                                  const softhalf_convert_args* args,
                                                  softhalf_gpu_buffer source,
                                                  softhalf_gpu_buffer destination);

/* See gemm.h. */
SOFTHALF_API softhalf_status softhalf_gpu_gemm(softhalf_gpu* gpu, const softhalf_gemm_args* args,
                                               softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                               softhalf_gpu_buffer bias, softhalf_gpu_buffer c);
SOFTHALF_API softhalf_status softhalf_gpu_gemm_activation(
    softhalf_gpu* gpu, const softhalf_gemm_args* args, softhalf_function function,
    softhalf_gpu_buffer a, softhalf_gpu_buffer b, softhalf_gpu_buffer bias, softhalf_gpu_buffer c);

/* See softmax.h and cross_entropy.h. */
SOFTHALF_API softhalf_status softhalf_gpu_softmax(softhalf_gpu* gpu,
                                                  const softhalf_softmax_args* args,
                                                  softhalf_gpu_buffer x, softhalf_gpu_buffer mask,
                                                  softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_log_softmax(softhalf_gpu* gpu,
                                                      const softhalf_softmax_args* args,
                                                      softhalf_gpu_buffer x,
                                                      softhalf_gpu_buffer mask,
                                                      softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_softmax_backward(
    softhalf_gpu* gpu, const softhalf_softmax_backward_args* args, softhalf_gpu_buffer y,
    softhalf_gpu_buffer dy, softhalf_gpu_buffer mask, softhalf_gpu_buffer dx);
SOFTHALF_API softhalf_status softhalf_gpu_log_softmax_backward(
    softhalf_gpu* gpu, const softhalf_softmax_backward_args* args, softhalf_gpu_buffer y,
    softhalf_gpu_buffer dy, softhalf_gpu_buffer mask, softhalf_gpu_buffer dx);
SOFTHALF_API softhalf_status softhalf_gpu_cross_entropy(
    softhalf_gpu* gpu, const softhalf_cross_entropy_args* args, softhalf_gpu_buffer logits,
    softhalf_gpu_buffer targets, softhalf_gpu_buffer row_losses, softhalf_gpu_buffer loss,
    softhalf_gpu_buffer gradient);

/* See norm.h. */
SOFTHALF_API softhalf_status softhalf_gpu_rms_norm(
    softhalf_gpu* gpu, const softhalf_norm_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer residual, softhalf_gpu_buffer weight, softhalf_gpu_buffer bias,
    softhalf_gpu_buffer sum, softhalf_gpu_buffer y, softhalf_gpu_buffer statistics);
SOFTHALF_API softhalf_status softhalf_gpu_layer_norm(
    softhalf_gpu* gpu, const softhalf_norm_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer residual, softhalf_gpu_buffer weight, softhalf_gpu_buffer bias,
    softhalf_gpu_buffer sum, softhalf_gpu_buffer y, softhalf_gpu_buffer statistics);
SOFTHALF_API softhalf_status softhalf_gpu_rms_norm_backward(
    softhalf_gpu* gpu, const softhalf_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer weight, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dsum, softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight,
    softhalf_gpu_buffer dbias);
SOFTHALF_API softhalf_status softhalf_gpu_layer_norm_backward(
    softhalf_gpu* gpu, const softhalf_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer weight, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dsum, softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight,
    softhalf_gpu_buffer dbias);

/* See activation.h. */
SOFTHALF_API softhalf_status softhalf_gpu_activation(softhalf_gpu* gpu,
                                                     const softhalf_activation_args* args,
                                                     softhalf_gpu_buffer x, softhalf_gpu_buffer up,
                                                     softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_activation_backward(
    softhalf_gpu* gpu, const softhalf_activation_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer up, softhalf_gpu_buffer dy, softhalf_gpu_buffer dx,
    softhalf_gpu_buffer dup);

/* See embedding.h. */
SOFTHALF_API softhalf_status softhalf_gpu_embedding(softhalf_gpu* gpu,
                                                    const softhalf_embedding_args* args,
                                                    softhalf_gpu_buffer table,
                                                    softhalf_gpu_buffer indices,
                                                    softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_embedding_backward(softhalf_gpu* gpu,
                                                             const softhalf_embedding_args* args,
                                                             softhalf_gpu_buffer dy,
                                                             softhalf_gpu_buffer indices,
                                                             softhalf_gpu_buffer dtable);

/* See elementwise.h. */
SOFTHALF_API softhalf_status softhalf_gpu_add(softhalf_gpu* gpu, const softhalf_binary_args* args,
                                              softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                              softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_multiply(softhalf_gpu* gpu,
                                                   const softhalf_binary_args* args,
                                                   softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                                   softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_scale(softhalf_gpu* gpu, const softhalf_scale_args* args,
                                                softhalf_gpu_buffer x, softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_row_sums(softhalf_gpu* gpu,
                                                   const softhalf_sums_args* args,
                                                   softhalf_gpu_buffer x, softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_column_sums(softhalf_gpu* gpu,
                                                      const softhalf_sums_args* args,
                                                      softhalf_gpu_buffer x, softhalf_gpu_buffer y);

/* See optimizer.h. */
SOFTHALF_API softhalf_status softhalf_gpu_optimizer_step(
    softhalf_gpu* gpu, const softhalf_optimizer_args* args, softhalf_gpu_buffer weights,
    softhalf_gpu_buffer gradients, softhalf_gpu_buffer moment1, softhalf_gpu_buffer moment2,
    softhalf_gpu_buffer extra);

/* See scan.h. The results stay on the device: a uint64_t, a double and a softhalf_fp16_range. */
SOFTHALF_API softhalf_status softhalf_gpu_count_non_finite(softhalf_gpu* gpu, softhalf_dtype dtype,
                                                           size_t count, softhalf_gpu_buffer values,
                                                           softhalf_gpu_buffer non_finite);
SOFTHALF_API softhalf_status softhalf_gpu_sum_squares(softhalf_gpu* gpu, softhalf_dtype dtype,
                                                      size_t count, softhalf_gpu_buffer values,
                                                      softhalf_gpu_buffer sum);
SOFTHALF_API softhalf_status softhalf_gpu_scan_fp16_range(softhalf_gpu* gpu, softhalf_dtype dtype,
                                                          size_t count, softhalf_gpu_buffer values,
                                                          softhalf_gpu_buffer range);

/* See attention.h. */
SOFTHALF_API softhalf_status softhalf_gpu_attention(softhalf_gpu* gpu,
                                                    const softhalf_attention_args* args,
                                                    softhalf_gpu_buffer q, softhalf_gpu_buffer k,
                                                    softhalf_gpu_buffer v, softhalf_gpu_buffer bias,
                                                    softhalf_gpu_buffer mask, softhalf_gpu_buffer y,
                                                    softhalf_gpu_buffer statistics);
SOFTHALF_API softhalf_status softhalf_gpu_attention_backward(
    softhalf_gpu* gpu, const softhalf_attention_backward_args* args, softhalf_gpu_buffer q,
    softhalf_gpu_buffer k, softhalf_gpu_buffer v, softhalf_gpu_buffer bias,
    softhalf_gpu_buffer mask, softhalf_gpu_buffer y, softhalf_gpu_buffer statistics,
    softhalf_gpu_buffer dy, softhalf_gpu_buffer dq, softhalf_gpu_buffer dk, softhalf_gpu_buffer dv,
    softhalf_gpu_buffer dbias);

/* See rotary.h. Make the table on the CPU, and upload it. */
SOFTHALF_API softhalf_status softhalf_gpu_rotary(softhalf_gpu* gpu,
                                                 const softhalf_rotary_args* args,
                                                 softhalf_gpu_buffer x, softhalf_gpu_buffer table,
                                                 softhalf_gpu_buffer positions,
                                                 softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_rotary_backward(
    softhalf_gpu* gpu, const softhalf_rotary_args* args, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer table, softhalf_gpu_buffer positions, softhalf_gpu_buffer dx);

/* See tensor.h. */
SOFTHALF_API softhalf_status softhalf_gpu_copy(softhalf_gpu* gpu, const softhalf_copy_args* args,
                                               softhalf_gpu_buffer x, softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_pad(softhalf_gpu* gpu, const softhalf_pad_args* args,
                                              softhalf_gpu_buffer x, softhalf_gpu_buffer y);

/* See pointwise.h. */
SOFTHALF_API softhalf_status softhalf_gpu_pointwise(softhalf_gpu* gpu,
                                                    const softhalf_pointwise_args* args,
                                                    softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                                    softhalf_gpu_buffer c, softhalf_gpu_buffer y);

/* See reduction.h. */
SOFTHALF_API softhalf_status softhalf_gpu_reduce(softhalf_gpu* gpu,
                                                 const softhalf_reduce_args* args,
                                                 softhalf_gpu_buffer x, softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_cumulative_sum(softhalf_gpu* gpu,
                                                         const softhalf_axis_args* args,
                                                         softhalf_gpu_buffer x,
                                                         softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_scatter_add(softhalf_gpu* gpu,
                                                      const softhalf_scatter_add_args* args,
                                                      softhalf_gpu_buffer x,
                                                      softhalf_gpu_buffer indices,
                                                      softhalf_gpu_buffer y);

/* See axis_softmax.h. */
SOFTHALF_API softhalf_status softhalf_gpu_axis_softmax(softhalf_gpu* gpu,
                                                       const softhalf_axis_args* args,
                                                       softhalf_gpu_buffer x,
                                                       softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_axis_log_softmax(softhalf_gpu* gpu,
                                                           const softhalf_axis_args* args,
                                                           softhalf_gpu_buffer x,
                                                           softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_axis_softmax_backward(
    softhalf_gpu* gpu, const softhalf_axis_softmax_backward_args* args, softhalf_gpu_buffer y,
    softhalf_gpu_buffer dy, softhalf_gpu_buffer dx);
SOFTHALF_API softhalf_status softhalf_gpu_axis_log_softmax_backward(
    softhalf_gpu* gpu, const softhalf_axis_softmax_backward_args* args, softhalf_gpu_buffer y,
    softhalf_gpu_buffer dy, softhalf_gpu_buffer dx);
SOFTHALF_API softhalf_status softhalf_gpu_axis_cross_entropy(
    softhalf_gpu* gpu, const softhalf_axis_cross_entropy_args* args, softhalf_gpu_buffer logits,
    softhalf_gpu_buffer targets, softhalf_gpu_buffer row_losses, softhalf_gpu_buffer loss,
    softhalf_gpu_buffer gradient);

/* See random.h. */
SOFTHALF_API softhalf_status softhalf_gpu_random(softhalf_gpu* gpu,
                                                 const softhalf_random_args* args,
                                                 softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_dropout(softhalf_gpu* gpu,
                                                  const softhalf_dropout_args* args,
                                                  softhalf_gpu_buffer x, softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_sample(softhalf_gpu* gpu,
                                                 const softhalf_sample_args* args,
                                                 softhalf_gpu_buffer logits,
                                                 softhalf_gpu_buffer tokens);

/* See convolution.h. */
SOFTHALF_API softhalf_status softhalf_gpu_convolution(
    softhalf_gpu* gpu, const softhalf_convolution_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weights, softhalf_gpu_buffer bias, softhalf_gpu_buffer residual,
    softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_convolution_backward(
    softhalf_gpu* gpu, const softhalf_convolution_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weights, softhalf_gpu_buffer dy, softhalf_gpu_buffer dx,
    softhalf_gpu_buffer dweights, softhalf_gpu_buffer dbias);

/* See pooling.h. */
SOFTHALF_API softhalf_status softhalf_gpu_pooling(softhalf_gpu* gpu,
                                                  const softhalf_pooling_args* args,
                                                  softhalf_gpu_buffer x, softhalf_gpu_buffer y,
                                                  softhalf_gpu_buffer indices);
SOFTHALF_API softhalf_status softhalf_gpu_pooling_backward(softhalf_gpu* gpu,
                                                           const softhalf_pooling_args* args,
                                                           softhalf_gpu_buffer dy,
                                                           softhalf_gpu_buffer indices,
                                                           softhalf_gpu_buffer dx);
SOFTHALF_API softhalf_status softhalf_gpu_resize(softhalf_gpu* gpu,
                                                 const softhalf_resize_args* args,
                                                 softhalf_gpu_buffer x, softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_resize_backward(softhalf_gpu* gpu,
                                                          const softhalf_resize_args* args,
                                                          softhalf_gpu_buffer dy,
                                                          softhalf_gpu_buffer dx);

/* See channel_norm.h. */
SOFTHALF_API softhalf_status softhalf_gpu_batch_norm(
    softhalf_gpu* gpu, const softhalf_channel_norm_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weight, softhalf_gpu_buffer bias, softhalf_gpu_buffer mean,
    softhalf_gpu_buffer variance, softhalf_gpu_buffer y);
SOFTHALF_API softhalf_status softhalf_gpu_batch_norm_training(
    softhalf_gpu* gpu, const softhalf_channel_norm_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weight, softhalf_gpu_buffer bias, softhalf_gpu_buffer mean,
    softhalf_gpu_buffer variance, softhalf_gpu_buffer y, softhalf_gpu_buffer statistics);
SOFTHALF_API softhalf_status
softhalf_gpu_group_norm(softhalf_gpu* gpu, const softhalf_channel_norm_args* args,
                        softhalf_gpu_buffer x, softhalf_gpu_buffer weight, softhalf_gpu_buffer bias,
                        softhalf_gpu_buffer y, softhalf_gpu_buffer statistics);
SOFTHALF_API softhalf_status softhalf_gpu_batch_norm_backward(
    softhalf_gpu* gpu, const softhalf_channel_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weight, softhalf_gpu_buffer mean, softhalf_gpu_buffer variance,
    softhalf_gpu_buffer statistics, softhalf_gpu_buffer dy, softhalf_gpu_buffer dx,
    softhalf_gpu_buffer dweight, softhalf_gpu_buffer dbias);
SOFTHALF_API softhalf_status softhalf_gpu_group_norm_backward(
    softhalf_gpu* gpu, const softhalf_channel_norm_backward_args* args, softhalf_gpu_buffer x,
    softhalf_gpu_buffer weight, softhalf_gpu_buffer statistics, softhalf_gpu_buffer dy,
    softhalf_gpu_buffer dx, softhalf_gpu_buffer dweight, softhalf_gpu_buffer dbias);

SOFTHALF_END_C

#endif /* SOFTHALF_GPU_H_ */
