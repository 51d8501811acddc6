// A handle on a caller's command queue.
#include <algorithm>
#include <new>

#include "gpu/handle.h"
#include "programs.h"
#include "simd/standard_fp_mode.h"
#include "softhalf/opencl.h"

namespace softhalf::opencl {
namespace {

#define SOFTHALF_CL(function, ...) SOFTHALF_TRY(Checked(#function, function(__VA_ARGS__)))
#define SOFTHALF_CL_QUERY(value, function, ...) \
  SOFTHALF_TRY(Checked(#function, Query(value, function, __VA_ARGS__)))

// Of cl_nv_device_attribute_query.
constexpr cl_device_info kKernelExecTimeoutNv = 0x4005;

// What may mend each of the probe's faults.
constexpr struct {
  uint32_t fault;
  const char* option;
} kRemedies[] = {{GPU_FUSES, " -cl-opt-disable"},
                 {GPU_FLUSHES_FP32, " -DGPU_FLUSHES"},
                 {GPU_FLUSHES_FP16, " -DGPU_WIDENS_IN_INTEGERS"}};

class Driver final : public gpu::Driver {
 public:
  Driver(cl_command_queue queue, cl_context context, cl_device_id device, const char* options)
      : context_(context), device_(device), options_(options), queue_(queue) {
    clRetainCommandQueue(queue);
  }

  cl_command_queue queue() const { return queue_.get(); }

  softhalf_status Describe(softhalf_gpu_info* info, gpu::Traits* traits) override {
    cl_device_type type = 0;
    cl_uint compute_units = 0;
    cl_ulong local_bytes = 0;
    size_t max_items[16] = {};
    char name[1024] = "";
    SOFTHALF_CL_QUERY(name, clGetDeviceInfo, device_, CL_DEVICE_NAME);
    SOFTHALF_CL_QUERY(type, clGetDeviceInfo, device_, CL_DEVICE_TYPE);
    SOFTHALF_CL_QUERY(compute_units, clGetDeviceInfo, device_, CL_DEVICE_MAX_COMPUTE_UNITS);
    SOFTHALF_CL_QUERY(info->max_group_size, clGetDeviceInfo, device_,
                      CL_DEVICE_MAX_WORK_GROUP_SIZE);
    SOFTHALF_CL_QUERY(max_items, clGetDeviceInfo, device_, CL_DEVICE_MAX_WORK_ITEM_SIZES);
    SOFTHALF_CL_QUERY(local_bytes, clGetDeviceInfo, device_, CL_DEVICE_LOCAL_MEM_SIZE);
    SOFTHALF_CL_QUERY(info->max_buffer_bytes, clGetDeviceInfo, device_,
                      CL_DEVICE_MAX_MEM_ALLOC_SIZE);
    SOFTHALF_CL_QUERY(info->memory_bytes, clGetDeviceInfo, device_, CL_DEVICE_GLOBAL_MEM_SIZE);
    memcpy(info->name, name, sizeof info->name - 1);
    info->is_cpu = (type & CL_DEVICE_TYPE_CPU) != 0;
    info->compute_units = compute_units;
    info->max_group_size = std::min(info->max_group_size, max_items[0]);
    info->max_local_bytes = static_cast<size_t>(local_bytes);
    // A simulator may be both.
    if (info->is_cpu != 0 && (type & CL_DEVICE_TYPE_GPU) == 0) options_ += " -DGPU_IS_CPU";
    SOFTHALF_TRY(CheckArithmetic(info));
    return FindTraits(traits);
  }

  bool WorkAround(uint32_t faults) override try {
    const uint32_t untried = faults & ~remedied_;
    remedied_ |= faults;
    const size_t length = options_.size();
    for (const auto& remedy : kRemedies) {
      if ((untried & remedy.fault) != 0) options_ += remedy.option;
    }
    if (options_.size() == length) return false;
    programs_.reset();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }

  softhalf_status Allocate(size_t bytes, void** memory) override {
    cl_int error = CL_SUCCESS;
    *memory = clCreateBuffer(context_, CL_MEM_READ_WRITE, bytes, nullptr, &error);
    return Checked("clCreateBuffer", error);
  }

  void Free(void* memory) override { clReleaseMemObject(static_cast<cl_mem>(memory)); }

  // A sub-buffer lies in the space of its parent.
  gpu::Region Locate(void* memory) override {
    constexpr uintptr_t kOrigin = 4096;
    auto* const buffer = static_cast<cl_mem>(memory);
    cl_context context = nullptr;
    cl_mem parent = nullptr;
    cl_mem_flags flags = 0;
    void* host = nullptr;
    size_t offset = 0, bytes = 0;
    if (Query(context, clGetMemObjectInfo, buffer, CL_MEM_CONTEXT) != CL_SUCCESS ||
        Query(parent, clGetMemObjectInfo, buffer, CL_MEM_ASSOCIATED_MEMOBJECT) != CL_SUCCESS ||
        Query(offset, clGetMemObjectInfo, buffer, CL_MEM_OFFSET) != CL_SUCCESS ||
        Query(bytes, clGetMemObjectInfo, buffer, CL_MEM_SIZE) != CL_SUCCESS ||
        Query(flags, clGetMemObjectInfo, buffer, CL_MEM_FLAGS) != CL_SUCCESS ||
        Query(host, clGetMemObjectInfo, buffer, CL_MEM_HOST_PTR) != CL_SUCCESS ||
        context != context_) {
      return {};
    }
    // A buffer is aligned for every type, unless it may be the caller's own memory.
    const uintptr_t start = host != nullptr ? reinterpret_cast<uintptr_t>(host) : kOrigin + offset;
    return {parent != nullptr ? parent : buffer,
            start,
            bytes,
            parent != nullptr,
            (flags & CL_MEM_WRITE_ONLY) != 0,
            (flags & CL_MEM_READ_ONLY) != 0};
  }

  softhalf_status Upload(const void* source, size_t bytes, softhalf_gpu_buffer to) override {
    SOFTHALF_CL(clEnqueueWriteBuffer, queue_.get(), static_cast<cl_mem>(to.memory), CL_TRUE,
                to.offset, bytes, source, 0, nullptr, nullptr);
    return kOk;
  }

  softhalf_status Download(softhalf_gpu_buffer from, size_t bytes, void* destination) override {
    SOFTHALF_CL(clEnqueueReadBuffer, queue_.get(), static_cast<cl_mem>(from.memory), CL_TRUE,
                from.offset, bytes, destination, 0, nullptr, nullptr);
    return kOk;
  }

  softhalf_status Prepare(gpu::Kernel kernel, gpu::KernelLimits* limits) override {
    Owned<cl_kernel>& object = kernels_[IndexOf(kernel)];
    SOFTHALF_TRY(Compile(kernel, object));
    cl_ulong local_bytes = 0;
    SOFTHALF_CL_QUERY(limits->max_group_size, clGetKernelWorkGroupInfo, object.get(), device_,
                      CL_KERNEL_WORK_GROUP_SIZE);
    SOFTHALF_CL_QUERY(local_bytes, clGetKernelWorkGroupInfo, object.get(), device_,
                      CL_KERNEL_LOCAL_MEM_SIZE);
    limits->local_bytes = static_cast<size_t>(local_bytes);
    return kOk;
  }

  softhalf_status Launch(gpu::Kernel kernel, size_t groups, size_t group_size,
                         gpu::Arguments& arguments) override {
    cl_kernel object = kernels_[IndexOf(kernel)].get();
    cl_uint index = 0;
    for (size_t i = 0; i < arguments.tensor_count; ++i) {
      const gpu::Tensor& tensor = arguments.tensors[i];
      SOFTHALF_CL(clSetKernelArg, object, index++, sizeof(cl_mem),
                  static_cast<const void*>(&tensor.memory));
      SOFTHALF_CL(clSetKernelArg, object, index++, sizeof tensor.layout, &tensor.layout);
    }
    SOFTHALF_CL(clSetKernelArg, object, index++, sizeof arguments.slice, &arguments.slice);
    SOFTHALF_CL(clSetKernelArg, object, index++, arguments.job_bytes, arguments.job);
    if (arguments.local_bytes > 0)
      SOFTHALF_CL(clSetKernelArg, object, index, arguments.local_bytes, nullptr);
    const size_t items = groups * group_size;
    SOFTHALF_CL(clEnqueueNDRangeKernel, queue_.get(), object, 1, nullptr, &items, &group_size, 0,
                nullptr, nullptr);
    return kOk;
  }

  softhalf_status Flush() override { return Checked("clFlush", clFlush(queue_.get())); }

 private:
  softhalf_status Checked(const char* function, cl_int error) {
    if (error == CL_SUCCESS) return kOk;
    char text[32];
    snprintf(text, sizeof text, "error %d", error);
    return Failure(function, text, IsOutOfMemory(error));
  }

  // The embedded profile lets a device do without these, and it would then give other bits.
  softhalf_status CheckArithmetic(softhalf_gpu_info* info) {
    constexpr cl_device_fp_config kNeeded = CL_FP_ROUND_TO_NEAREST | CL_FP_INF_NAN;
    cl_device_fp_config arithmetic = 0;
    cl_bool is_little_endian = CL_FALSE;
    SOFTHALF_CL_QUERY(arithmetic, clGetDeviceInfo, device_, CL_DEVICE_SINGLE_FP_CONFIG);
    SOFTHALF_CL_QUERY(is_little_endian, clGetDeviceInfo, device_, CL_DEVICE_ENDIAN_LITTLE);
    SOFTHALF_REQUIRE((arithmetic & kNeeded) == kNeeded, SOFTHALF_UNSUPPORTED,
                     "device: must round to nearest, and have Inf and NaN");
    SOFTHALF_REQUIRE(is_little_endian && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
                     SOFTHALF_UNSUPPORTED, "device: it and its host must be little-endian");
    SOFTHALF_REQUIRE(TextOf(CL_DEVICE_PROFILE) != "EMBEDDED_PROFILE" ||
                         TextOf(CL_DEVICE_EXTENSIONS).find("cles_khr_int64") != std::string::npos,
                     SOFTHALF_UNSUPPORTED, "device: must have 64-bit integers");
    // It may then flush anywhere, whatever the probe finds.
    if ((arithmetic & CL_FP_DENORM) == 0 ||
        options_.find("-cl-denorms-are-zero") != std::string::npos) {
      info->flushes_subnormals = 1;
      WorkAround(GPU_FLUSHES_FP32);
    }
    return kOk;
  }

  softhalf_status FindTraits(gpu::Traits* traits) {
    cl_device_local_mem_type local_memory = CL_LOCAL;
    cl_device_type type = 0;
    cl_bool has_watchdog = CL_TRUE;
    SOFTHALF_CL_QUERY(local_memory, clGetDeviceInfo, device_, CL_DEVICE_LOCAL_MEM_TYPE);
    SOFTHALF_CL_QUERY(type, clGetDeviceInfo, device_, CL_DEVICE_TYPE);
    SOFTHALF_CL_QUERY(traits->max_parameter_bytes, clGetDeviceInfo, device_,
                      CL_DEVICE_MAX_PARAMETER_SIZE);
    if (TextOf(CL_DEVICE_EXTENSIONS).find("cl_nv_device_attribute_query") != std::string::npos)
      SOFTHALF_CL_QUERY(has_watchdog, clGetDeviceInfo, device_, kKernelExecTimeoutNv);
    traits->has_watchdog = has_watchdog != CL_FALSE;
    // A CPU has none either, but gains from widening each operand once.
    traits->has_local_memory = local_memory == CL_LOCAL || (type & CL_DEVICE_TYPE_CPU) != 0;
    return kOk;
  }

  // Empty if the query fails.
  std::string TextOf(cl_device_info name) const {
    size_t bytes = 0;
    clGetDeviceInfo(device_, name, 0, nullptr, &bytes);
    std::string text(bytes + 1, '\0');
    clGetDeviceInfo(device_, name, bytes, text.data(), nullptr);
    text.resize(strlen(text.c_str()));
    return text;
  }

  softhalf_status Compile(gpu::Kernel kernel, Owned<cl_kernel>& object) try {
    if (programs_ == nullptr) programs_ = Programs::Share(context_, device_, options_);
    std::string log;
    const cl_int error = programs_->CreateKernel(kernel, object, log);
    if (error != CL_BUILD_PROGRAM_FAILURE && error != CL_INVALID_BUILD_OPTIONS &&
        error != CL_COMPILER_NOT_AVAILABLE) {
      return Checked("compiling a kernel", error);
    }
    snprintf(log_, sizeof log_, "clBuildProgram: error %d\n%s", error, log.c_str());
    return {SOFTHALF_BUILD_FAILED,
            SOFTHALF_TEXT("gpu: its compiler refused a kernel; see softhalf_gpu_log")};
  } catch (const std::bad_alloc&) {
    return Checked("compiling a kernel", CL_OUT_OF_HOST_MEMORY);
  }

  cl_context context_;
  cl_device_id device_;
  std::string options_;
  uint32_t remedied_ = 0;
  std::shared_ptr<Programs> programs_;  // for those options
  Owned<cl_command_queue> queue_;
  Owned<cl_kernel> kernels_[gpu::kKernelCount];
};

}  // namespace
}  // namespace softhalf::opencl

using namespace softhalf;
using namespace softhalf::opencl;

softhalf_status softhalf_opencl_create(cl_command_queue queue, const softhalf_gpu_options* options,
                                       softhalf_gpu** gpu) {
  const StandardFpMode mode;
  SOFTHALF_TRY(gpu::CheckCreation(options, gpu));
  SOFTHALF_REQUIRE(queue != nullptr, SOFTHALF_NULL_POINTER, "queue: is null");
  cl_context context = nullptr;
  cl_device_id device = nullptr;
  cl_command_queue_properties properties = 0;
  SOFTHALF_REQUIRE(
      Query(context, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT) == CL_SUCCESS &&
          Query(device, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE) == CL_SUCCESS &&
          Query(properties, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES) == CL_SUCCESS,
      SOFTHALF_BAD_VALUE, "queue: is not a command queue");
  SOFTHALF_REQUIRE((properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) == 0, SOFTHALF_BAD_VALUE,
                   "queue: must be in order");
  const char* build_options = options->build_options != nullptr ? options->build_options : "";
  try {
    return gpu::CreateHandle(std::make_unique<Driver>(queue, context, device, build_options),
                             *options, gpu);
  } catch (const std::bad_alloc&) {
    return gpu::CreateHandle(nullptr, *options, gpu);
  }
}

cl_command_queue softhalf_opencl_queue(const softhalf_gpu* gpu) {
  const auto* driver = gpu != nullptr ? dynamic_cast<const Driver*>(gpu->driver.get()) : nullptr;
  return driver != nullptr ? driver->queue() : nullptr;
}
