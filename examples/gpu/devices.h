// The devices of the GPU ports that are built in, by names such as "opencl:0" and "cuda:1".
#ifndef SOFTHALF_EXAMPLES_GPU_DEVICES_H_
#define SOFTHALF_EXAMPLES_GPU_DEVICES_H_

#include <memory>
#include <string>
#include <vector>

#include "softhalf/gpu.h"

namespace devices {

using Handle = std::unique_ptr<softhalf_gpu, decltype(&softhalf_gpu_destroy)>;

std::vector<std::string> Names();

// Prints a line for each device, and for each port that has none, why.
void Print();

// Throws std::runtime_error, with a message for the user.
Handle Open(const std::string& name, const softhalf_gpu_options* options = nullptr);

// The same, on the queue of `other` if that is an OpenCL handle, so that they share what they
// compile.
Handle OpenBeside(const softhalf_gpu* other, const std::string& name,
                  const softhalf_gpu_options* options);

// Unless the status is OK, throws std::runtime_error with its message and the driver's log.
void Require(softhalf_status status, const softhalf_gpu* gpu = nullptr);

std::string Describe(const softhalf_gpu* gpu);

}  // namespace devices

#endif  // SOFTHALF_EXAMPLES_GPU_DEVICES_H_
