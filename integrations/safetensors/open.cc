#include <fstream>
#include <nlohmann/json.hpp>

#include "files.h"
#include "header.h"

namespace softhalf::safetensors {
namespace {

using nlohmann::json;

// The names of the tensors in each shard.
using Index = std::map<std::string, std::vector<std::string>>;

Status ReadIndex(const Path& path, Index& index) {
  Mapping file;
  if (Status status = Map(path, file); !status.ok()) return status;
  if (file.bytes.size() > kMaxHeaderBytes)
    return Failure(path, "it is over the limit of " + std::to_string(kMaxHeaderBytes) + " bytes");
  const json whole = json::parse(file.bytes, nullptr, /*allow_exceptions=*/false);
  if (whole.is_discarded()) return Failure(path, "it is not JSON in UTF-8");
  const auto shards = whole.find("weight_map");
  if (shards == whole.end() || !shards->is_object()) return Failure(path, "it has no weight_map");
  for (const auto& entry : shards->items()) {
    const auto* shard = entry.value().get_ptr<const std::string*>();
    if (shard == nullptr || shard->find_first_of("/\\:") != std::string::npos)
      return Failure(path, "the shard of " + Quoted(entry.key()) + " must be a file beside it");
    index[*shard].push_back(entry.key());
  }
  return {};
}

}  // namespace

Status Checkpoint::OpenFile(const std::string& path) {
  Mapping file;
  if (Status status = Map(path, file); !status.ok()) return status;
  memory_.push_back(file.owner);
  Status status = ReadHeader(file.bytes, tensors_, metadata);
  // Copies come from the file, so that the mapping's pages do not take memory as well.
  std::ifstream stream(path, std::ios::binary);
  const auto fill = [&](const Tensor& tensor, char* copy) {
    stream.seekg(static_cast<const char*>(tensor.data) - file.bytes.data());
    return stream.read(copy, static_cast<std::streamsize>(tensor.bytes)).good();
  };
  if (status.ok()) status = Align(tensors_, memory_, fill);
  return status.ok() ? status : Failure(path, status.message());
}

Status Checkpoint::OpenShards(const std::string& index) {
  Index shards;
  if (Status status = ReadIndex(index, shards); !status.ok()) return status;
  for (const auto& [file, names] : shards) {
    const Path path = Path(index).replace_filename(file);
    Checkpoint shard;
    if (Status status = shard.OpenFile(path.string()); !status.ok()) return status;
    for (const std::string& name : names) {
      if (shard.find(name) == nullptr)
        return Failure(path, "it lacks " + Quoted(name) + ", which the index puts there");
    }
    tensors_.merge(shard.tensors_);  // which leaves those that are here already
    if (!shard.tensors_.empty())
      return Failure(path, Quoted(shard.tensors_.begin()->first) + " is in another shard too");
    metadata.merge(shard.metadata);
    memory_.insert(memory_.end(), shard.memory_.begin(), shard.memory_.end());
  }
  return {};
}

Status Checkpoint::open(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  Path file = path;
  if (fs::is_directory(file, ignored)) {
    file /= fs::exists(file / kSingleName, ignored) ? kSingleName : kIndexName;
    if (!fs::exists(file, ignored))
      return Failure(path, std::string("it has neither ") + kSingleName + " nor " + kIndexName);
  }
  Checkpoint fresh;
  Status status =
      file.extension() == ".json" ? fresh.OpenShards(file.string()) : fresh.OpenFile(file.string());
  if (status.ok()) *this = std::move(fresh);
  return status;
}

}  // namespace softhalf::safetensors
