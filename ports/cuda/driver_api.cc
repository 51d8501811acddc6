#include "driver_api.h"

#include <dlfcn.h>

namespace softhalf::cuda {
namespace {

// cuda.h makes each name that of the function's current version.
#define SOFTHALF_QUOTED(name) #name
#define SOFTHALF_FIND(member, function) Find(library, SOFTHALF_QUOTED(function), api.member)

template <class Function>
bool Find(void* library, const char* name, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, name));
  return function != nullptr;
}

bool Load(DriverApi& api) {
  void* const library = dlopen("libcuda.so.1", RTLD_LAZY);
  return library != nullptr && SOFTHALF_FIND(get_device, cuDeviceGet) &&
         SOFTHALF_FIND(retain_primary_context, cuDevicePrimaryCtxRetain) &&
         SOFTHALF_FIND(get_current_device, cuCtxGetDevice) &&
         SOFTHALF_FIND(push_context, cuCtxPushCurrent) &&
         SOFTHALF_FIND(pop_context, cuCtxPopCurrent) &&
         SOFTHALF_FIND(get_pointer_attribute, cuPointerGetAttribute);
}

}  // namespace

const DriverApi* FindDriverApi() {
  static DriverApi api;
  static const bool kIsLoaded = Load(api);
  return kIsLoaded ? &api : nullptr;
}

}  // namespace softhalf::cuda
