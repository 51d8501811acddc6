#include "gpu/device/probe.h"

#include "gpu/handle.h"

namespace softhalf::gpu {
namespace {

softhalf_status FindFaults(softhalf_gpu& gpu, uint32_t& faults) {
  // (1 + 2^-12)^2 rounds to 1 + 2^-11, so only a fused sum is not 0.
  constexpr gpu_probe_job kJob = {0x1.001p0f, -0x1.002p0f, 0x1p-126f, 0.5f, -0.0f, 1};
  Arguments arguments = {
      {{gpu.state.memory, {0, 0, GPU_INT32, 0, 0, 1}}}, 1, {}, {}, sizeof kJob, 0};
  memcpy(arguments.job, &kJob, sizeof kJob);
  KernelLimits limits = {};
  SOFTHALF_TRY(gpu.driver->Prepare(Kernel::probe, &limits));
  SOFTHALF_TRY(gpu.driver->Launch(Kernel::probe, 1, 1, arguments));
  return gpu.driver->Download({gpu.state.memory, GPU_FAULTS * sizeof faults}, sizeof faults,
                              &faults);
}

}  // namespace

softhalf_status Probe(softhalf_gpu& gpu) {
  uint32_t faults = 0;
  do {
    SOFTHALF_TRY(FindFaults(gpu, faults));
    gpu.info.flushes_subnormals |= (faults & GPU_FLUSHES_FP32) != 0 ? 1 : 0;
  } while (gpu.driver->WorkAround(faults));
  SOFTHALF_REQUIRE((faults & GPU_FUSES) == 0, SOFTHALF_UNSUPPORTED,
                   "device: its compiler fuses multiplies and adds, though it is told not to");
  gpu.info.drops_zero_signs = (faults & GPU_DROPS_ZERO_SIGNS) != 0 ? 1 : 0;
  gpu.is_probed = true;
  return kOk;
}

}  // namespace softhalf::gpu
