// PyTorch's C ABI, looked up in the running process so that nothing is compiled against PyTorch.
#ifndef SOFTHALF_PYTHON_ATEN_H_
#define SOFTHALF_PYTHON_ATEN_H_

#include <cstdint>

#include "softhalf/context.h"

namespace softhalf::python::aten {

// Points to an at::Tensor.
using Handle = struct OpaqueTensor*;
// One argument or result of an operator.
using Slot = uint64_t;
using BoxedKernel = void(Slot* stack, uint64_t arguments, uint64_t results);
using RangeTask = void(int64_t begin, int64_t end, void* job);

// Of the PyTorch that has been imported. Throws ImportError if it has no such symbol.
void* Find(const char* symbol);

#define SOFTHALF_TORCH_FUNCTION(name, ...) \
  int32_t (*name)(__VA_ARGS__) = reinterpret_cast<int32_t (*)(__VA_ARGS__)>(Find(#name))

// From torch/csrc/stable/c/shim.h. Those that return no type give 0 for success.
struct Abi {
  SOFTHALF_TORCH_FUNCTION(aoti_torch_copy_, Handle, Handle, int32_t);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_delete_library_object, void*);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_delete_tensor_object, Handle);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_empty_strided, int64_t, const int64_t*, const int64_t*,
                          int32_t, int32_t, int32_t, Handle*);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_get_dim, Handle, int64_t*);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_get_dtype, Handle, int32_t*);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_get_layout, Handle, int32_t*);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_get_sizes, Handle, const int64_t**);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_get_strides, Handle, const int64_t**);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_is_defined, Handle, bool*);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_library_init_impl, const char*, const char*, const char*,
                          uint32_t, void**);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_new_uninitialized_tensor, Handle*);
  SOFTHALF_TORCH_FUNCTION(torch_delete_stable_ivalue, Slot*);
  SOFTHALF_TORCH_FUNCTION(torch_get_const_data_ptr, Handle, const void**);
  SOFTHALF_TORCH_FUNCTION(torch_get_mutable_data_ptr, Handle, void**);
  SOFTHALF_TORCH_FUNCTION(torch_get_num_threads, uint32_t*);
  SOFTHALF_TORCH_FUNCTION(torch_library_impl, void*, const char*, BoxedKernel*, uint64_t);
  SOFTHALF_TORCH_FUNCTION(torch_parallel_for, int64_t, int64_t, int64_t, RangeTask*, void*);

  SOFTHALF_TORCH_FUNCTION(aoti_torch_device_type_cpu, void);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_dtype_bfloat16, void);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_dtype_float16, void);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_dtype_float32, void);
  SOFTHALF_TORCH_FUNCTION(aoti_torch_layout_strided, void);
  int32_t strided = aoti_torch_layout_strided();
  int32_t cpu = aoti_torch_device_type_cpu();
  int32_t bf16 = aoti_torch_dtype_bfloat16();
  int32_t fp16 = aoti_torch_dtype_float16();
  int32_t fp32 = aoti_torch_dtype_float32();
};

// The version of the ABI that is described here: 2.13.
inline constexpr uint64_t kVersion = uint64_t{2} << 56 | uint64_t{13} << 48;

// The first call needs the GIL.
const Abi& GetAbi();

// PyTorch's own threads: a second pool would fight those for the cores.
void LendThreads(softhalf_context& context);

}  // namespace softhalf::python::aten

#endif  // SOFTHALF_PYTHON_ATEN_H_
