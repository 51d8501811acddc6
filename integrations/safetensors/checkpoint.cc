// What needs no file system.
#include <cstring>

#include "dtypes.h"
#include "header.h"
#include "softhalf/detail/buffer.hpp"

namespace softhalf::safetensors {
namespace {

// Null if there is no memory.
char* Allocate(size_t bytes, std::vector<std::shared_ptr<const void>>& memory) {
  auto buffer = std::make_shared<detail::Buffer>(bytes);
  if (buffer->data() != nullptr) memory.push_back(buffer);
  return static_cast<char*>(buffer->data());
}

bool IsDense(const softhalf_tensor& x) {
  const softhalf_tensor dense = softhalf_dense(x.dtype, x.rank, x.sizes);
  for (uint32_t axis = 0; axis < x.rank; ++axis) {
    if (x.sizes[axis] > 1 && x.strides[axis] != dense.strides[axis]) return false;
  }
  return true;
}

}  // namespace

softhalf_tensor Tensor::layout() const {
  const Dtype* known = FindDtype(dtype);
  return softhalf_dense(known != nullptr ? known->ours : kForeignDtype,
                        static_cast<uint32_t>(shape.size()), shape.data());
}

Status Align(Tensors& tensors, std::vector<std::shared_ptr<const void>>& memory,
             const std::function<bool(const Tensor&, char*)>& fill) {
  for (auto& [name, tensor] : tensors) {
    if (reinterpret_cast<uintptr_t>(tensor.data) % FindDtype(tensor.dtype)->alignment() == 0)
      continue;
    char* copy = Allocate(tensor.bytes, memory);
    if (copy == nullptr)
      return Status(Quoted(name) + " is not aligned, and there is no memory for a copy");
    if (!fill(tensor, copy)) return Status(Quoted(name) + " cannot be read");
    tensor.data = copy;
  }
  return {};
}

Status Checkpoint::parse(const void* file, size_t bytes) {
  if (file == nullptr && bytes > 0) return Status("the file's address is null");
  Checkpoint fresh;
  Status status =
      ReadHeader({static_cast<const char*>(file), bytes}, fresh.tensors_, fresh.metadata);
  if (!status.ok()) return status;
  status = Align(fresh.tensors_, fresh.memory_, [](const Tensor& tensor, char* copy) {
    std::memcpy(copy, tensor.data, tensor.bytes);
    return true;
  });
  if (status.ok()) *this = std::move(fresh);
  return status;
}

Status Checkpoint::add(const std::string& name, const InputTensor& tensor) {
  const softhalf_tensor& x = tensor.layout;
  const auto refuse = [&](const char* reason) { return Status(Quoted(name) + ": " + reason); };
  const Dtype* dtype = FindDtype(x.dtype);
  if (name == kMetadataKey) return refuse("the format reserves this name");
  if (dtype == nullptr || x.rank > SOFTHALF_MAX_RANK) return refuse("is not a valid tensor");
  Tensor added = {
      std::string(dtype->name), {x.sizes, x.sizes + x.rank}, tensor.data, dtype->bits / 8};
  for (const size_t size : added.shape) {
    if (__builtin_mul_overflow(added.bytes, size, &added.bytes)) return refuse("is too large");
  }
  if (added.bytes > 0 && tensor.data == nullptr) return refuse("is null");
  if (added.bytes > 0 && !IsDense(x)) {
    char* dense = Allocate(added.bytes, memory_);
    if (dense == nullptr) return refuse("there is no memory for a dense copy");
    if (const softhalf::Status status = copy(nullptr, tensor, {dense, added.layout()});
        !status.ok()) {
      memory_.pop_back();
      return refuse(status.message());
    }
    added.data = dense;
  }
  tensors_[name] = std::move(added);
  return {};
}

const Tensor* Checkpoint::find(std::string_view name) const {
  const auto found = tensors_.find(name);
  return found != tensors_.end() ? &found->second : nullptr;
}

}  // namespace softhalf::safetensors
