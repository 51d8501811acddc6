// A file is the length of its header in 8 bytes, the header in JSON, and the tensors' bytes.
#ifndef SOFTHALF_SAFETENSORS_HEADER_H_
#define SOFTHALF_SAFETENSORS_HEADER_H_

#include <functional>

#include "softhalf/safetensors.hpp"

namespace softhalf::safetensors {

inline constexpr size_t kLengthBytes = 8;
inline constexpr std::string_view kMetadataKey = "__metadata__";

// For a message: in quotes, escaped, and cut short.
std::string Quoted(std::string_view name);

// Checks the whole file, and points the tensors into it. Their bytes are not touched.
Status ReadHeader(std::string_view file, Tensors& tensors, Metadata& metadata);

// Gives each tensor that is not aligned a copy in `memory`, which fill(tensor, copy) fills.
Status Align(Tensors& tensors, std::vector<std::shared_ptr<const void>>& memory,
             const std::function<bool(const Tensor&, char*)>& fill);

}  // namespace softhalf::safetensors

#endif  // SOFTHALF_SAFETENSORS_HEADER_H_
