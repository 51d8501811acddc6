// The entry point, and the one device that it registers.
//
// The device calls itself a GPU, but its buffers are the CPU backend's own. So the scheduler offers
// it every node first, nothing is copied for a node that it declines, and weights stay mapped. As
// an accelerator it would come after BLAS, and llama.cpp would turn flash attention off.
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>

#include "backend.h"
#include "host.h"
#include "operations.h"
#include "softhalf/cpu.h"

namespace softhalf::ggml {
namespace {

void CapLevel() {
  const char* const cap = std::getenv("SOFTHALF_LEVEL");
  if (cap != nullptr && *cap != 0 && softhalf_cap_level(cap).code != SOFTHALF_OK) {
    std::string message = std::string("SOFTHALF_LEVEL is '") + cap + "', but the levels are";
    for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i)
      message.append(" ").append(softhalf_level_name(i));
    throw std::invalid_argument(message);
  }
  if (softhalf_level() == nullptr)
    throw std::runtime_error("this CPU can run none of the levels that were built");
}

// Each kind of node is reported once.
void ReportDeclined(const ggml_tensor& node, Reason reason) {
  static std::mutex mutex;
  static std::set<std::string> reported;
  std::string line = std::string(host.ggml_op_desc(&node)) + "(";
  for (const ggml_tensor* source : node.src) {
    if (source == nullptr) continue;
    line.append(line.back() == '(' ? "" : ", ").append(host.ggml_type_name(source->type));
  }
  line.append(") -> ").append(host.ggml_type_name(node.type)).append(": ").append(reason);
  const std::lock_guard<std::mutex> lock(mutex);
  if (reported.insert(line).second)
    host.ggml_log_internal(GGML_LOG_LEVEL_WARN, "softhalf: declined %s\n", line.c_str());
}

bool SupportsOp(ggml_backend_dev_t, const ggml_tensor* node) {
  const Reason reason = WhyDeclined(*node);
  if (reason != nullptr) ReportDeclined(*node, reason);
  return reason == nullptr;
}

const char* GetDescription(ggml_backend_dev_t) {
  static const std::string description =
      std::string("bf16 and f16 on the CPU, ") + softhalf_port() + " " + softhalf_level();
  return description.c_str();
}

// All of it counts as free, since the system drops cached files on demand.
void GetMemory(ggml_backend_dev_t, size_t* free, size_t* total) {
  const uint64_t bytes = static_cast<uint64_t>(sysconf(_SC_PHYS_PAGES)) * sysconf(_SC_PAGE_SIZE);
  *free = *total = static_cast<size_t>(std::min<uint64_t>(bytes, SIZE_MAX));
}

void GetProperties(ggml_backend_dev_t device, ggml_backend_dev_props* properties) {
  *properties = {};
  properties->name = kName;
  properties->description = GetDescription(device);
  properties->type = GGML_BACKEND_DEVICE_TYPE_GPU;
  GetMemory(device, &properties->memory_free, &properties->memory_total);
  properties->caps.buffer_from_host_ptr = true;
#if SOFTHALF_GGML_HAS_MMAP_SUPPORT
  properties->caps.mmap_support = true;
#endif
}

ggml_backend_device MakeDevice(ggml_backend_reg_t registry) {
  ggml_backend_device device = {};
  device.reg = registry;
  ggml_backend_device_i& functions = device.iface;
  functions.get_name = [](ggml_backend_dev_t) { return kName; };
  functions.get_description = GetDescription;
  functions.get_memory = GetMemory;
  functions.get_type = [](ggml_backend_dev_t) { return GGML_BACKEND_DEVICE_TYPE_GPU; };
  functions.get_props = GetProperties;
  functions.init_backend = [](ggml_backend_dev_t self, const char*) { return NewBackend(self); };
  functions.get_buffer_type = [](ggml_backend_dev_t) {
    return host.ggml_backend_cpu_buffer_type();
  };
  functions.buffer_from_host_ptr = [](ggml_backend_dev_t, void* memory, size_t bytes, size_t) {
    return host.ggml_backend_cpu_buffer_from_ptr(memory, bytes);
  };
  functions.supports_op = SupportsOp;
  functions.supports_buft = [](ggml_backend_dev_t, ggml_backend_buffer_type_t type) {
    return host.ggml_backend_buft_is_host(type);
  };
  return device;
}

ggml_backend_feature* GetFeatures(ggml_backend_reg_t) {
  static ggml_backend_feature features[] = {
      {"VERSION", softhalf_version()}, {"LEVEL", softhalf_level()}, {nullptr, nullptr}};
  return features;
}

void* GetProcAddress(ggml_backend_reg_t, const char* function) {
  const std::string_view name = function;
  if (name == "ggml_backend_set_n_threads") return reinterpret_cast<void*>(SetThreads);
  if (name == "ggml_backend_set_abort_callback") return reinterpret_cast<void*>(SetAbortCallback);
  if (name == "ggml_backend_get_features") return reinterpret_cast<void*>(GetFeatures);
  return nullptr;
}

ggml_backend_reg MakeRegistry() {
  ggml_backend_reg registry = {};
  registry.api_version = GGML_BACKEND_API_VERSION;
  registry.iface.get_name = [](ggml_backend_reg_t) { return kName; };
  registry.iface.get_device_count = [](ggml_backend_reg_t) -> size_t { return 1; };
  registry.iface.get_device = [](ggml_backend_reg_t self, size_t) {
    static ggml_backend_device device = MakeDevice(self);
    return &device;
  };
  registry.iface.get_proc_address = GetProcAddress;
  return registry;
}

}  // namespace
}  // namespace softhalf::ggml

// A refusal goes to stderr: a host that does not fit may have no log to call, or may have muted it.
extern "C" SOFTHALF_API ggml_backend_reg_t ggml_backend_init() {
  try {
    softhalf::ggml::AttachToHost(__builtin_return_address(0));
    softhalf::ggml::CapLevel();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "softhalf: not loaded: %s\n", error.what());
    return nullptr;
  }
  static ggml_backend_reg registry = softhalf::ggml::MakeRegistry();
  return &registry;
}
