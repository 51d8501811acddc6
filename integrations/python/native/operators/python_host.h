// The host for arguments that are Python objects. It serves where the bridge cannot be compiled.
#ifndef SOFTHALF_PYTHON_OPERATORS_PYTHON_HOST_H_
#define SOFTHALF_PYTHON_OPERATORS_PYTHON_HOST_H_

#include <nanobind/nanobind.h>

#include "host.h"

namespace softhalf::python::operators {

// It is made and destroyed with the GIL. Its methods take the GIL themselves.
class PythonHost final : public host::Host {
 public:
  explicit PythonHost(const nanobind::tuple& objects);

  void* NewResult(size_t slot, host::Dtype dtype, size_t rank, const int64_t* sizes,
                  const int64_t* strides) override;
  void* Writable(size_t argument) override;
  void* Resize(size_t argument, size_t rank, const int64_t* sizes) override;
  uint64_t DrawSeed() override;

  // With None for those that were skipped.
  nanobind::list results;

 private:
  nanobind::tuple objects_;
  host::Argument described_[host::kMostArguments];
};

// The host::Types among these objects, and within their lists.
uint32_t TypesOf(nanobind::handle objects);

}  // namespace softhalf::python::operators

#endif  // SOFTHALF_PYTHON_OPERATORS_PYTHON_HOST_H_
