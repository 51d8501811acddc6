// libFuzzer target: a safetensors file. It is refused with a message, or its tensors are aligned,
// readable, and together exactly its data.
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "softhalf/safetensors.hpp"

extern "C" size_t LLVMFuzzerMutate(uint8_t* bytes, size_t count, size_t capacity);

namespace {

void Require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "%s\n", what);
  std::abort();
}

uint64_t Sum(const void* data, size_t bytes) {
  const auto* first = static_cast<const uint8_t*>(data);
  return std::accumulate(first, first + bytes, uint64_t{0});
}

constexpr std::string_view kSeed =
    R"(12345678{"__metadata__":{"a":"b"},"m":{"dtype":"BF16","shape":[2,2],"data_offsets":[8,16]},)"
    R"("s":{"dtype":"I64","shape":[],"data_offsets":[0,8],"x":[{"y":null}]},)"
    R"("e":{"dtype":"F4","shape":[0,7],"data_offsets":[16,16]}}0123456789abcdef)";

}  // namespace

// Most mutants get the length of the header that they hold, or few would reach the parser.
extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* bytes, size_t count, size_t capacity,
                                          unsigned seed) {
  if (count < 16 && capacity >= kSeed.size()) {
    count = kSeed.copy(reinterpret_cast<char*>(bytes), capacity);
  } else {
    count = LLVMFuzzerMutate(bytes, count, capacity);
  }
  const size_t last = std::string_view(reinterpret_cast<char*>(bytes), count).rfind('}');
  if (seed % 16 != 0 && last != std::string_view::npos && last >= 8) {
    const uint64_t length = last - 7;
    std::memcpy(bytes, &length, sizeof length);
  }
  return count;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  softhalf::safetensors::Checkpoint checkpoint;
  if (!checkpoint.parse(bytes, count).ok()) {
    Require(checkpoint.tensors().empty() && checkpoint.metadata.empty(), "a refusal left contents");
    return 0;
  }
  size_t length = 0, total = 0;
  std::memcpy(&length, bytes, sizeof length);
  uint64_t sum = 0;
  for (const auto& [name, tensor] : checkpoint.tensors()) {
    total += tensor.bytes;
    sum += Sum(tensor.data, tensor.bytes);
    const softhalf_tensor layout = tensor.layout();
    const size_t size = softhalf_dtype_size(layout.dtype);
    if (size == 0 || layout.rank > SOFTHALF_MAX_RANK) continue;
    // The library's own checks, and the sanitizer, judge the alignment and the extent.
    std::vector<uint64_t> copied(tensor.bytes / 8 + 1);
    const softhalf::Status status = softhalf::copy(nullptr, tensor, {copied.data(), layout});
    Require(status.ok() || tensor.bytes == 0, status.message());
  }
  Require(8 + length + total == count, "the tensors are not as long as the data");
  Require(sum == Sum(bytes + 8 + length, total), "the tensors are not the data");
  return 0;
}
