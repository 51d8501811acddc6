#include "bindings.h"

using namespace softhalf::python;

NB_MODULE(_native, module) {
  // PyTorch's dispatcher may hold a route until after the interpreter has gone.
  nb::set_leak_warnings(false);
  const nb::exception<Error> error(module, "Error", PyExc_ValueError);
  error.attr("__doc__") = "A kernel refused its arguments, and has written nothing.";

  module.def("version", softhalf_version, "The version of the C library.");
  module.def(
      "level",
      []() -> std::optional<std::string_view> {
        const char* level = softhalf_level();
        return level != nullptr ? std::optional(level) : std::nullopt;
      },
      "The instruction level in use, such as 'avx2'. None if this CPU can run none.");
  module.def(
      "cap_level", [](const char* name) { Check(softhalf_cap_level(name)); },
      nb::arg("name").none(), nb::sig("def cap_level(name: str | None) -> None"),
      "Uses no level newer than `name`, in the whole process. None lifts the cap.");
  module.def(
      "has_cuda", [] { return SOFTHALF_WITH_CUDA != 0; }, "Whether this build takes CUDA tensors.");
  module.def("get_num_threads", NumpyThreads, "The threads for calls on NumPy arrays.");
  module.def("set_num_threads", SetNumpyThreads, "threads"_a,
             "Sets the threads for NumPy arrays. Tensors follow torch.get_num_threads().");

  BindGemm(module);
  BindAttention(module);
  BindSoftmax(module);
  BindNorms(module);
  BindElementwise(module);
  BindTokens(module);
  BindTraining(module);
  BindStaleState(module);
  BindStepList(module);
  BindTensorLists(module);
  BindRoute(module);
}
