// Reads and writes safetensors files. Link softhalf::safetensors.
//
// Nothing here throws, but for std::bad_alloc. A call that fails has changed nothing.
#ifndef SOFTHALF_SAFETENSORS_HPP_
#define SOFTHALF_SAFETENSORS_HPP_

#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "softhalf/tensor.hpp"

namespace softhalf::safetensors {

// The longest header, or index of shards. It is the limit of the format's own library.
inline constexpr std::size_t kMaxHeaderBytes = 100'000'000;

// As softhalf::Status, with a message that names the file and the tensor.
class [[nodiscard]] Status {
 public:
  Status() = default;
  explicit Status(std::string failure) : failure_(std::move(failure)) {}

  bool ok() const { return failure_.empty(); }
  const char* message() const { return failure_.c_str(); }

 private:
  std::string failure_;
};

// Dense and row-major. It converts to an operand, which calls refuse if softhalf lacks its dtype.
struct Tensor {
  softhalf_tensor layout() const;
  operator InputTensor() const { return {data, layout()}; }
  operator Input() const { return {data, as_matrices(layout())}; }

  std::string dtype;  // as the format spells it: "BF16", "F8_E4M3"
  std::vector<std::size_t> shape;
  const void* data = nullptr;
  std::size_t bytes = 0;
};

using Tensors = std::map<std::string, Tensor, std::less<>>;
using Metadata = std::map<std::string, std::string, std::less<>>;

// Named tensors. Their data lives as long as this, or any copy of it.
//
// Tensors are read where they lie. Only those that are not aligned to their elements, as after a
// header without padding, are copied.
class Checkpoint {
 public:
  // Replaces the contents by those of a file in memory or flash, which must outlive them.
  Status parse(const void* file, std::size_t bytes);

  // Replaces the contents, and maps the files. `path` is a safetensors file, the index of a sharded
  // one, or a folder with model.safetensors or model.safetensors.index.json. Nothing may write to
  // those files meanwhile; `save` is safe, since it makes new ones.
  Status open(const std::string& path);

  // Adds or replaces a tensor. A dense one is not copied, and must outlive this.
  Status add(const std::string& name, const InputTensor& tensor);

  // Replaces the file in one step, so that a crash leaves the old one or the new.
  Status save(const std::string& path) const;

  // Writes model-00001-of-0000N.safetensors and so on, and their index, into a folder that holds no
  // checkpoint yet. Only a shard of one tensor has more than `shard_bytes` of data.
  Status save_shards(const std::string& folder, std::size_t shard_bytes) const;

  // Null if there is none.
  const Tensor* find(std::string_view name) const;
  const Tensors& tensors() const { return tensors_; }

  // Where shards disagree, the first one's value stands.
  Metadata metadata;

 private:
  Status OpenFile(const std::string& path);
  Status OpenShards(const std::string& index);

  Tensors tensors_;
  std::vector<std::shared_ptr<const void>> memory_;
};

}  // namespace softhalf::safetensors

#endif  // SOFTHALF_SAFETENSORS_HPP_
