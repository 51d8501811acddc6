// The parts of the module, and what their signatures share.
#ifndef SOFTHALF_PYTHON_BINDINGS_H_
#define SOFTHALF_PYTHON_BINDINGS_H_

#include "call.h"
#include "softhalf/softhalf.h"

namespace softhalf::python {

using namespace nb::literals;

// A keyword argument whose default is None.
#define SOFTHALF_OPTIONAL(name) nb::arg(name).none() = nb::none()
#define SOFTHALF_DESTINATION SOFTHALF_OPTIONAL("out"), SOFTHALF_OPTIONAL("dtype")

softhalf_function ParseFunction(const char* argument, std::string_view name);

void BindAttention(nb::module_& module);
void BindElementwise(nb::module_& module);
void BindGemm(nb::module_& module);
void BindNorms(nb::module_& module);
void BindRoute(nb::module_& module);
void BindSoftmax(nb::module_& module);
void BindStaleState(nb::module_& module);
void BindStepList(nb::module_& module);
void BindTensorLists(nb::module_& module);
void BindTokens(nb::module_& module);
void BindTraining(nb::module_& module);

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_BINDINGS_H_
