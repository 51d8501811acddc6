#include <cstdio>
#include <nlohmann/json.hpp>

#include "dtypes.h"
#include "files.h"
#include "header.h"

namespace softhalf::safetensors {
namespace {

using nlohmann::json;
using Shard = std::vector<const Tensors::value_type*>;

std::string Text(const json& value, int indent, json::error_handler_t on_bad_bytes) {
  return value.dump(indent, ' ', false, on_bad_bytes);
}

Status SaveShard(const Path& path, Shard shard, const Metadata& metadata) {
  // With the widest elements first, all are aligned.
  std::sort(shard.begin(), shard.end(), [](const auto* a, const auto* b) {
    const size_t first = FindDtype(a->second.dtype)->bits,
                 second = FindDtype(b->second.dtype)->bits;
    return first != second ? first > second : a->first < b->first;
  });
  json entries = json::object();
  if (!metadata.empty()) entries[std::string(kMetadataKey)] = metadata;
  std::vector<std::string_view> pieces(2);
  uint64_t offset = 0;
  for (const auto* named : shard) {
    const auto& [name, tensor] = *named;
    entries[name] = {{"dtype", tensor.dtype},
                     {"shape", tensor.shape},
                     {"data_offsets", {offset, offset + tensor.bytes}}};
    offset += tensor.bytes;
    pieces.emplace_back(static_cast<const char*>(tensor.data), tensor.bytes);
  }

  std::string header = Text(entries, -1, json::error_handler_t::replace);
  if (header != Text(entries, -1, json::error_handler_t::ignore))
    return Failure(path, "names and metadata must be UTF-8");
  header.append((0 - header.size()) % kLengthBytes, ' ');
  const uint64_t length = header.size();
  if (length > kMaxHeaderBytes)
    return Failure(path,
                   "its header is over the limit of " + std::to_string(kMaxHeaderBytes) + " bytes");
  pieces[0] = {reinterpret_cast<const char*>(&length), kLengthBytes};
  pieces[1] = header;
  return Replace(path, pieces);
}

std::vector<Shard> Cut(const Tensors& tensors, uint64_t shard_bytes) {
  std::vector<Shard> shards(1);
  uint64_t filled = 0;
  for (const auto& named : tensors) {
    if (!shards.back().empty() && filled + named.second.bytes > shard_bytes) {
      shards.emplace_back();
      filled = 0;
    }
    shards.back().push_back(&named);
    filled += named.second.bytes;
  }
  return shards;
}

}  // namespace

Status Checkpoint::save(const std::string& path) const {
  return SaveShard(path, Cut(tensors_, UINT64_MAX).front(), metadata);
}

Status Checkpoint::save_shards(const std::string& folder, size_t shard_bytes) const {
  namespace fs = std::filesystem;
  std::error_code ignored;
  for (const char* name : {kSingleName, kIndexName}) {
    if (fs::exists(Path(folder) / name, ignored))
      return Failure(folder, std::string("it holds a checkpoint already, in ") + name);
  }
  const std::vector<Shard> shards = Cut(tensors_, shard_bytes);
  json places = json::object();
  uint64_t total = 0;
  std::vector<Path> written;
  Status status;
  for (const Shard& shard : shards) {
    char name[64];
    std::snprintf(name, sizeof name, "model-%05zu-of-%05zu.safetensors", written.size() + 1,
                  shards.size());
    status = SaveShard(Path(folder) / name, shard, metadata);
    if (!status.ok()) break;
    written.push_back(Path(folder) / name);
    for (const auto* named : shard) {
      places[named->first] = name;
      total += named->second.bytes;
    }
  }
  // The index comes last: until then, the folder holds no checkpoint.
  const json index = {{"metadata", {{"total_size", total}}}, {"weight_map", places}};
  if (status.ok())
    status =
        Replace(Path(folder) / kIndexName, {Text(index, 2, json::error_handler_t::replace), "\n"});
  if (status.ok()) return status;
  for (const Path& path : written) fs::remove(path, ignored);
  return status;
}

}  // namespace softhalf::safetensors
