// How a case names an operation, so that it can check the CPU, a GPU or the reference loops. Each
// macro gives a function with the parameters of softhalf_<name>.
#ifndef SOFTHALF_TOOLS_CHECK_OPERATIONS_H_
#define SOFTHALF_TOOLS_CHECK_OPERATIONS_H_

#include "softhalf/softhalf.h"

#if SOFTHALF_CHECK_DEVICES
#include "mirror.h"
#endif
#if SOFTHALF_CHECK_REFERENCE
#include "references.h"
#endif

#if SOFTHALF_CHECK_REFERENCE
#define CPU_OPERATION(name) \
  static_cast<decltype(&softhalf_##name)>(::check::OnReference<reference::name>)
#else
#define CPU_OPERATION(name) (&softhalf_##name)
#endif

// For one that GPUs have too. It runs there while a Mirror lives.
#if SOFTHALF_CHECK_DEVICES
#define OPERATION(name) \
  static_cast<decltype(&softhalf_##name)>(::check::OnEither<softhalf_##name, softhalf_gpu_##name>)
#else
#define OPERATION(name) CPU_OPERATION(name)
#endif

namespace check {

#if SOFTHALF_CHECK_REFERENCE
// The references take a struct by reference.
template <class Args>
const Args& Dereferenced(const Args* args) {
  return *args;
}
inline softhalf_dtype Dereferenced(softhalf_dtype dtype) { return dtype; }

template <auto& kLoops, class First, class... Rest>
softhalf_status OnReference(const softhalf_context* /*context*/, First first, Rest... rest) {
  kLoops(Dereferenced(first), rest...);
  return {};
}
#endif

#if SOFTHALF_CHECK_DEVICES
inline bool IsOnDevice() { return Mirror::current != nullptr; }

template <auto kOnCpu, auto kOnGpu, class... Arguments>
softhalf_status OnEither(const softhalf_context* context, Arguments... arguments) {
  return IsOnDevice() ? Mirror::current->Call(kOnGpu, arguments...) : kOnCpu(context, arguments...);
}
#else
constexpr bool IsOnDevice() { return false; }
#endif

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_OPERATIONS_H_
