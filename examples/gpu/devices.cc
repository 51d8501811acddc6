#include "devices.h"

#include <cstdio>
#include <stdexcept>

#include "softhalf/cuda.h"
#include "softhalf/opencl.h"

namespace devices {
namespace {

struct Port {
  const char* name;
  softhalf_status (*count)(size_t* count);
  softhalf_status (*open)(size_t device, const softhalf_gpu_options* options, softhalf_gpu** gpu);

  std::string NameOf(size_t device) const { return name + (":" + std::to_string(device)); }
};

constexpr Port kPorts[] = {
#if SOFTHALF_HAVE_CUDA
    {"cuda", softhalf_cuda_device_count,
     [](size_t device, const softhalf_gpu_options* options, softhalf_gpu** gpu) {
       return softhalf_cuda_create(device, nullptr, options, gpu);
     }},
#endif
#if SOFTHALF_HAVE_OPENCL
    {"opencl", softhalf_opencl_device_count, softhalf_opencl_open},
#endif
};

}  // namespace

std::vector<std::string> Names() {
  std::vector<std::string> names;
  for (const Port& port : kPorts) {
    size_t count = 0;
    port.count(&count);
    for (size_t device = 0; device < count; ++device) names.push_back(port.NameOf(device));
  }
  return names;
}

void Print() {
  for (const Port& port : kPorts) {
    size_t count = 0;
    const softhalf_status status = port.count(&count);
    if (status.code != SOFTHALF_OK) std::puts(status.message);
  }
  for (const std::string& name : Names()) {
    try {
      std::printf("%s  %s\n", name.c_str(), Describe(Open(name).get()).c_str());
    } catch (const std::runtime_error& error) {
      std::printf("%s  is not usable: %s\n", name.c_str(), error.what());
    }
  }
}

Handle Open(const std::string& name, const softhalf_gpu_options* options) {
  for (const Port& port : kPorts) {
    if (name.rfind(port.name, 0) != 0) continue;
    size_t count = 0;
    Require(port.count(&count));
    for (size_t device = 0; device < count; ++device) {
      if (port.NameOf(device) != name) continue;
      softhalf_gpu* gpu = nullptr;
      Require(port.open(device, options, &gpu));
      return {gpu, softhalf_gpu_destroy};
    }
  }
  throw std::runtime_error("there is no device '" + name + "'");
}

Handle OpenBeside([[maybe_unused]] const softhalf_gpu* other, const std::string& name,
                  const softhalf_gpu_options* options) {
#if SOFTHALF_HAVE_OPENCL
  if (auto* const queue = softhalf_opencl_queue(other)) {
    softhalf_gpu* gpu = nullptr;
    Require(softhalf_opencl_create(queue, options, &gpu));
    return {gpu, softhalf_gpu_destroy};
  }
#endif
  return Open(name, options);
}

void Require(softhalf_status status, const softhalf_gpu* gpu) {
  if (status.code == SOFTHALF_OK) return;
  const std::string log = softhalf_gpu_log(gpu);
  throw std::runtime_error(status.message + (log.empty() ? "" : "\n" + log));
}

std::string Describe(const softhalf_gpu* gpu) {
  const softhalf_gpu_info& info = *softhalf_gpu_describe(gpu);
  return info.name + (": compute units " + std::to_string(info.compute_units)) + ", groups up to " +
         std::to_string(info.max_group_size) + ", " + std::to_string(info.max_local_bytes >> 10) +
         " KiB local, " + std::to_string(info.memory_bytes >> 20) + " MiB" +
         (info.flushes_subnormals != 0 ? ", flushes subnormals" : "") +
         (info.drops_zero_signs != 0 ? ", drops the signs of zeros" : "");
}

}  // namespace devices
