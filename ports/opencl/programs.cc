#include "programs.h"

#include <iterator>
#include <list>

namespace softhalf::opencl {
namespace {

#include "sources.inc"

struct Source {
  const char* kernel;
  const char* const* files;
  cl_uint file_count;
};

#define SOFTHALF_SOURCE(file, name) {"gpu_" #name, files_of_##file, std::size(files_of_##file)},
constexpr Source kSources[] = {SOFTHALF_FOR_EACH_KERNEL(SOFTHALF_SOURCE)
                                   SOFTHALF_SOURCE(ops_gemm_device_tiles_h, gemm_tiles)};

std::string DefinitionsFor(gpu::Kernel kernel) {
  if (!IsTile(kernel)) return "";
  const auto define = [](const char* name, unsigned value) {
    return std::string(" -DTILE_") + name + "=" + std::to_string(value);
  };
  const gpu::TileShape shape = ShapeOf(kernel);
  return define("ITEMS_DOWN", shape.items_down) + define("ITEMS_ACROSS", shape.items_across) +
         define("ITEM_ROWS", shape.item_rows) + define("ITEM_VECTORS", shape.item_vectors) +
         define("WIDTH", shape.width) + define("DEPTH", shape.depth) +
         define("FUSED", IsFused(kernel) ? 1 : 0);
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
  cl_device_fp_config arithmetic = 0;
  Query(arithmetic, clGetDeviceInfo, device, CL_DEVICE_SINGLE_FP_CONFIG);
  flushes_subnormals_ = (arithmetic & CL_FP_DENORM) == 0 ||
                        options_.find("-cl-denorms-are-zero") != std::string::npos;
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
  const Source& source = kSources[IsTile(kernel) ? gpu::kFirstTile : IndexOf(kernel)];
  // Some compilers would print their warnings.
  const std::string options =
      "-w " + options_ + (flushes_subnormals_ ? " -DGPU_FLUSHES" : "") + DefinitionsFor(kernel);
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
