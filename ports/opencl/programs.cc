#include "programs.h"

#include <algorithm>
#include <iterator>
#include <list>

namespace softhalf::opencl {
namespace {

#include "sources.inc"

struct Source {
  const char* kernel;
  const char* const* files;
  cl_uint file_count;
  gpu::Kernel first_variant;
};

#define SOFTHALF_SOURCE(file, name) \
  {"gpu_" #name, files_of_##file, std::size(files_of_##file), gpu::Kernel::name},
#define SOFTHALF_SOURCE_OF_VARIANTS(file, name, count) SOFTHALF_SOURCE(file, name)
constexpr Source kSources[] = {
    SOFTHALF_FOR_EACH_KERNEL(SOFTHALF_SOURCE, SOFTHALF_SOURCE_OF_VARIANTS)};

const Source& SourceOf(gpu::Kernel kernel) {
  return *std::find_if(std::rbegin(kSources), std::rend(kSources),
                       [&](const Source& source) { return source.first_variant <= kernel; });
}

std::string BuildLog(cl_program program, cl_device_id device) {
  size_t bytes = 0;
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, nullptr, &bytes);
  std::string log(bytes, '\0');
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, bytes, log.data(), nullptr);
  return log;
}

}  // namespace

Programs::Programs(cl_context context, cl_device_id device, std::string options)
    : context_(context), device_(device), options_(std::move(options)) {
  clRetainContext(context);
}

std::shared_ptr<Programs> Programs::Share(cl_context context, cl_device_id device,
                                          const std::string& options) {
  static std::mutex mutex;
  static std::list<std::weak_ptr<Programs>> all;
  const std::lock_guard<std::mutex> lock(mutex);
  all.remove_if([](const std::weak_ptr<Programs>& entry) { return entry.expired(); });
  for (const std::weak_ptr<Programs>& entry : all) {
    std::shared_ptr<Programs> found = entry.lock();
    if (found != nullptr && found->context_.get() == context && found->device_ == device &&
        found->options_ == options) {
      return found;
    }
  }
  std::shared_ptr<Programs> made(new Programs(context, device, options));
  all.push_back(made);
  return made;
}

cl_int Programs::CreateKernel(gpu::Kernel kernel, Owned<cl_kernel>& result, std::string& log) {
  const Source& source = SourceOf(kernel);
  // Some compilers would print their warnings.
  const std::string options = "-w " + options_ + " -DGPU_VARIANT=" +
                              std::to_string(IndexOf(kernel) - IndexOf(source.first_variant));
  const std::lock_guard<std::mutex> lock(mutex_);
  Owned<cl_program>& built = built_[{static_cast<const void*>(source.files), options}];
  cl_int error = CL_SUCCESS;
  if (built == nullptr) {
    Owned<cl_program> program(clCreateProgramWithSource(context_.get(), source.file_count,
                                                        const_cast<const char**>(source.files),
                                                        nullptr, &error));
    if (error != CL_SUCCESS) return error;
    error = clBuildProgram(program.get(), 1, &device_, options.c_str(), nullptr, nullptr);
    if (error != CL_SUCCESS) {
      log = BuildLog(program.get(), device_);
      return error;
    }
    built = std::move(program);
  }
  result.reset(clCreateKernel(built.get(), source.kernel, &error));
  return error;
}

}  // namespace softhalf::opencl
