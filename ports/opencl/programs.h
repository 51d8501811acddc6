// Compiles the embedded sources, each once.
#ifndef SOFTHALF_PORTS_OPENCL_PROGRAMS_H_
#define SOFTHALF_PORTS_OPENCL_PROGRAMS_H_

#include <map>
#include <mutex>
#include <string>

#include "api.h"
#include "gpu/kernel_list.h"

namespace softhalf::opencl {

// The programs for one context, device and set of options. Any thread may use it, and its functions
// throw std::bad_alloc.
class Programs {
 public:
  // The one that is in use already, if there is one.
  static std::shared_ptr<Programs> Share(cl_context context, cl_device_id device,
                                         const std::string& options);

  // A kernel object of the caller's own. After a failed build, `log` is the compiler's.
  cl_int CreateKernel(gpu::Kernel kernel, Owned<cl_kernel>& result, std::string& log);

 private:
  Programs(cl_context context, cl_device_id device, std::string options);

  Owned<cl_context> context_;
  cl_device_id device_;
  std::string options_;
  std::mutex mutex_;
  std::map<std::pair<const void*, std::string>, Owned<cl_program>> built_;  // by files and options
};

}  // namespace softhalf::opencl

#endif  // SOFTHALF_PORTS_OPENCL_PROGRAMS_H_
