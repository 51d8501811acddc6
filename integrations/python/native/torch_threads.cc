#include "torch_threads.h"

#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <cstdint>
#include <utility>

namespace softhalf::python {
namespace {

namespace nb = nanobind;

// From torch/csrc/stable/c/shim.h.
using RangeTask = void(int64_t begin, int64_t end, void* job);
int32_t (*torch_parallel_for)(int64_t, int64_t, int64_t, RangeTask*, void*) = nullptr;
int32_t (*torch_get_num_threads)(uint32_t*) = nullptr;

void RunOnThreads(void* /*pool*/, size_t count, softhalf_task task, void* job) {
  std::pair<softhalf_task, void*> work(task, job);
  RangeTask* const run = [](int64_t begin, int64_t end, void* shared) {
    const auto [each, argument] = *static_cast<decltype(work)*>(shared);
    for (int64_t i = begin; i < end; ++i) each(argument, i);
  };
  torch_parallel_for(0, static_cast<int64_t>(count), 1, run, &work);
}

template <class Function>
void Load(void* library, const char* symbol, Function*& function) {
  function = reinterpret_cast<Function*>(library != nullptr ? dlsym(library, symbol) : nullptr);
  if (function == nullptr) throw nb::import_error("softhalf needs PyTorch 2.11 or later, on Linux");
}

}  // namespace

void LoadTorchThreads() {
  if (torch_get_num_threads != nullptr) return;
  const nb::str path(nb::module_::import_("torch._C").attr("__file__"));
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  Load(library, "torch_parallel_for", torch_parallel_for);
  Load(library, "torch_get_num_threads", torch_get_num_threads);
}

void LendTorchThreads(softhalf_context& context) {
  uint32_t threads = 1;
  torch_get_num_threads(&threads);
  context.threads = threads;
  context.parallel_for = RunOnThreads;
}

}  // namespace softhalf::python
