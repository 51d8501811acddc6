// OpenCL 1.1, with owners for its objects.
#ifndef SOFTHALF_PORTS_OPENCL_API_H_
#define SOFTHALF_PORTS_OPENCL_API_H_

#define CL_TARGET_OPENCL_VERSION 110
#include <CL/cl.h>

#include <memory>
#include <type_traits>

namespace softhalf::opencl {

struct Release {
  void operator()(cl_context context) const { clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { clReleaseCommandQueue(queue); }
  void operator()(cl_program program) const { clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { clReleaseKernel(kernel); }
};

template <class Object>
using Owned = std::unique_ptr<std::remove_pointer_t<Object>, Release>;

// Calls one of the clGet...Info functions, whose leading arguments come last.
template <class Value, class Function, class... Keys>
cl_int Query(Value& value, Function function, Keys... keys) {
  // NOLINTNEXTLINE(bugprone-sizeof-expression,bugprone-multi-level-implicit-pointer-conversion)
  return function(keys..., sizeof value, &value, nullptr);
}

inline bool IsOutOfMemory(cl_int error) {
  return error == CL_MEM_OBJECT_ALLOCATION_FAILURE || error == CL_OUT_OF_RESOURCES ||
         error == CL_OUT_OF_HOST_MEMORY;
}

}  // namespace softhalf::opencl

#endif  // SOFTHALF_PORTS_OPENCL_API_H_
