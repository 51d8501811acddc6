// The few functions of CUDA's driver API that the runtime has no match for.
#ifndef SOFTHALF_PORTS_CUDA_DRIVER_API_H_
#define SOFTHALF_PORTS_CUDA_DRIVER_API_H_

#include <cuda.h>

namespace softhalf::cuda {

struct DriverApi {
  decltype(&cuDeviceGet) get_device;
  decltype(&cuDevicePrimaryCtxRetain) retain_primary_context;
  decltype(&cuCtxGetDevice) get_current_device;
  decltype(&cuCtxPushCurrent) push_context;
  decltype(&cuCtxPopCurrent) pop_context;
  decltype(&cuPointerGetAttribute) get_pointer_attribute;
};

// They are looked up, not linked, so that a program starts on a machine without the driver. Null if
// one is missing.
const DriverApi* FindDriverApi();

}  // namespace softhalf::cuda

#endif  // SOFTHALF_PORTS_CUDA_DRIVER_API_H_
