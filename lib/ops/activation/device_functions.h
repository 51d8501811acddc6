// Chooses an activation function at run time.
#ifndef SOFTHALF_OPS_ACTIVATION_DEVICE_FUNCTIONS_H_
#define SOFTHALF_OPS_ACTIVATION_DEVICE_FUNCTIONS_H_

#include "gpu/device/abi.h"
#include "spec/activations.h"

SPEC_FUNCTION spec_point gpu_activate(spec_u32 function, float x) {
  if (function == GPU_RELU) return spec_relu(x);
  if (function == GPU_GELU) return spec_gelu(x);
  if (function == GPU_GELU_TANH) return spec_gelu_tanh(x);
  if (function == GPU_SILU) return spec_silu(x);
  if (function == GPU_SIGMOID) return spec_sigmoid(x);
  if (function == GPU_TANH) return spec_tanh(x);
  if (function == GPU_RELU6) return spec_relu6(x);
  if (function == GPU_LEAKY_RELU) return spec_leaky_relu(x, SPEC_NEGATIVE_SLOPE);
  return function == GPU_HARDSIGMOID ? spec_hardsigmoid(x) : spec_hardswish(x);
}

#endif  // SOFTHALF_OPS_ACTIVATION_DEVICE_FUNCTIONS_H_
