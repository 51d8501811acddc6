// The job of the convolution kernels. Each pass is one product for each group of channels:
//
//   result[row, col] = sum over term of image[row, term] * factors[term, col]
//
//             rows                terms               factors    result
//   forward   pixels              taps and channels   weights    y, or a phase of it
//   dweights  taps and channels   pixels              dy         dweights
//
// image[row, term] is the element where the tap meets the pixel. That matrix is never built.
#ifndef SOFTHALF_OPS_CONVOLUTION_DEVICE_JOB_H_
#define SOFTHALF_OPS_CONVOLUTION_DEVICE_JOB_H_

#include "gpu/device/abi.h"

// The digits of a row's or a term's number, from the fastest. Pixels have one channel, and taps one
// sample.
enum { GPU_CHANNEL, GPU_X, GPU_Y, GPU_Z, GPU_SAMPLE, GPU_DIGITS };

// What one step of each digit adds. Sums wrap around, so a step may go backward.
typedef struct {
  gpu_divisor sizes[GPU_SAMPLE];
  spec_u32 image[GPU_DIGITS];
  spec_u32 partner[GPU_DIGITS];   // in the result for rows, and in the factors for terms
  spec_u32 residual[GPU_DIGITS];  // for rows
  spec_u32 reach[3];              // to the place in the image, along x, y and z
  spec_u32 count;
} gpu_space;

// The tensors' layouts have the strides of a group and of a column, as those of a matrix and a
// column.
typedef struct {
  gpu_space rows, terms;
  spec_u32 origin, corner[3],
      extent[3];  // the offset and place of row 0 and term 0; the image's sizes
  gpu_divisor row_count, cols, groups;
  spec_u32 rows_first;  // whether neighbouring items take neighbouring rows, or else columns
  spec_u32 image_along_terms, factors_along_terms;  // which way each is contiguous
  // If it is split, a launch sums these runs apart, into `sums`. Their total then goes after them.
  spec_u32 first_run, runs;
  spec_u32 function, flags;
  float negative_slope;
} gpu_convolution_job;

#define PATCH_SIDE 64
#define PATCH_ITEMS 256
#define PATCH_DEPTH 16
#define PATCH_PITCH (PATCH_SIDE + 4)

#endif  // SOFTHALF_OPS_CONVOLUTION_DEVICE_JOB_H_
