// Chooses an activation function at run time.
#ifndef SOFTHALF_OPS_ACTIVATION_DEVICE_FUNCTIONS_H_
#define SOFTHALF_OPS_ACTIVATION_DEVICE_FUNCTIONS_H_

#include "gpu/device/octet.h"
#include "spec/activations.h"

SPEC_FUNCTION spec_point gpu_activate(spec_u32 function, float negative_slope, float x) {
  if (function == GPU_RELU) return spec_relu(x);
  if (function == GPU_GELU) return spec_gelu(x);
  if (function == GPU_GELU_TANH) return spec_gelu_tanh(x);
  if (function == GPU_SILU) return spec_silu(x);
  if (function == GPU_SIGMOID) return spec_sigmoid(x);
  if (function == GPU_TANH) return spec_tanh(x);
  if (function == GPU_RELU6) return spec_relu6(x);
  if (function == GPU_LEAKY_RELU) return spec_leaky_relu(x, negative_slope);
  return function == GPU_HARDSIGMOID ? spec_hardsigmoid(x) : spec_hardswish(x);
}

// For an epilogue, where short code matters more than speed. A function of 0 is none.
SPEC_FUNCTION gpu_octet gpu_activate_in_turn(spec_u32 function, float negative_slope, gpu_octet x) {
  GPU_ROLLED
  for (spec_u32 i = 0; function != 0 && i < GPU_OCTET; ++i)
    x = gpu_turn(x, gpu_activate(function, negative_slope, x.at[0]).value);
  return x;
}

#endif  // SOFTHALF_OPS_ACTIVATION_DEVICE_FUNCTIONS_H_
