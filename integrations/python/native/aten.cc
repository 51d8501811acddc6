#include "aten.h"

#include <dlfcn.h>
#include <nanobind/nanobind.h>

#include <string>
#include <utility>

namespace softhalf::python::aten {
namespace {

namespace nb = nanobind;

void RunOnThreads(void* /*pool*/, size_t count, softhalf_task task, void* job) {
  std::pair<softhalf_task, void*> work(task, job);
  RangeTask* const run = [](int64_t begin, int64_t end, void* shared) {
    const auto [each, argument] = *static_cast<decltype(work)*>(shared);
    for (int64_t i = begin; i < end; ++i) each(argument, i);
  };
  GetAbi().torch_parallel_for(0, static_cast<int64_t>(count), 1, run, &work);
}

}  // namespace

void* Find(const char* symbol) {
  const nb::str path(nb::module_::import_("torch._C").attr("__file__"));
  void* const library = dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD);
  void* const address = library != nullptr ? dlsym(library, symbol) : nullptr;
  if (address == nullptr) {
    const std::string text = "softhalf needs PyTorch 2.13 or later, on Linux. This one lacks ";
    throw nb::import_error((text + symbol).c_str());
  }
  return address;
}

const Abi& GetAbi() {
  // Not a static with a guard, which would deadlock if an import let go of the GIL.
  static const Abi* abi = nullptr;
  if (abi == nullptr) abi = new Abi;
  return *abi;
}

void LendThreads(softhalf_context& context) {
  uint32_t threads = 1;
  GetAbi().torch_get_num_threads(&threads);
  context.threads = threads;
  context.parallel_for = RunOnThreads;
}

}  // namespace softhalf::python::aten
