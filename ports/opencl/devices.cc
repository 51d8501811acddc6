// Numbers the devices of all platforms, for callers who have no queue of their own.
#include <algorithm>

#include "api.h"
#include "gpu/driver.h"
#include "simd/standard_fp_mode.h"
#include "softhalf/opencl.h"

using namespace softhalf;
using namespace softhalf::opencl;

namespace {

constexpr cl_uint kMost = 64;  // platforms, and devices of each

struct Search {
  size_t count;
  cl_platform_id platform;
  cl_device_id device;  // null if there are too few
};

softhalf_status Find(size_t number, Search& search) {
  cl_platform_id platforms[kMost];
  cl_uint platform_count = 0;
  SOFTHALF_REQUIRE(
      clGetPlatformIDs(kMost, platforms, &platform_count) == CL_SUCCESS && platform_count > 0,
      SOFTHALF_NO_DEVICE, "opencl: there is no platform; install the driver of a device");
  for (cl_uint i = 0; i < std::min(platform_count, kMost); ++i) {
    cl_device_id devices[kMost];
    cl_uint count = 0;
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, kMost, devices, &count) != CL_SUCCESS)
      continue;
    for (cl_uint j = 0; j < std::min(count, kMost); ++j, ++search.count) {
      if (search.count == number) search = {number, platforms[i], devices[j]};
    }
  }
  SOFTHALF_REQUIRE(search.count > 0, SOFTHALF_NO_DEVICE, "opencl: no platform has a device");
  return kOk;
}

softhalf_status Opened(cl_int error) {
  SOFTHALF_REQUIRE(!IsOutOfMemory(error), SOFTHALF_NO_RESOURCES,
                   "device: has no memory for a context and a queue");
  SOFTHALF_REQUIRE(error == CL_SUCCESS, SOFTHALF_DEVICE_ERROR,
                   "device: its driver gave no context or no queue");
  return kOk;
}

}  // namespace

softhalf_status softhalf_opencl_device_count(size_t* count) {
  SOFTHALF_REQUIRE(count != nullptr, SOFTHALF_NULL_POINTER, "count: is null");
  const StandardFpMode mode;
  Search search = {};
  const softhalf_status status = Find(0, search);
  *count = search.count;
  return status;
}

softhalf_status softhalf_opencl_open(size_t device, const softhalf_gpu_options* options,
                                     softhalf_gpu** gpu) {
  const StandardFpMode mode;
  Search search = {};
  SOFTHALF_TRY(gpu::CheckCreation(options, gpu));
  SOFTHALF_TRY(Find(device, search));
  SOFTHALF_REQUIRE(search.device != nullptr, SOFTHALF_NO_DEVICE,
                   "device: must be below softhalf_opencl_device_count");
  const cl_context_properties properties[] = {
      CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(search.platform), 0};
  cl_int error = CL_SUCCESS;
  const Owned<cl_context> context(
      clCreateContext(properties, 1, &search.device, nullptr, nullptr, &error));
  SOFTHALF_TRY(Opened(error));
  const Owned<cl_command_queue> queue(
      clCreateCommandQueue(context.get(), search.device, 0, &error));
  SOFTHALF_TRY(Opened(error));
  return softhalf_opencl_create(queue.get(), options, gpu);
}
