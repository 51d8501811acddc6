// The file system. Each failure names the file.
#ifndef SOFTHALF_SAFETENSORS_FILES_H_
#define SOFTHALF_SAFETENSORS_FILES_H_

#include <filesystem>

#include "softhalf/safetensors.hpp"

namespace softhalf::safetensors {

using Path = std::filesystem::path;

// The names that transformers gives them.
inline constexpr const char* kSingleName = "model.safetensors";
inline constexpr const char* kIndexName = "model.safetensors.index.json";

inline Status Failure(const Path& path, const std::string& cause) {
  return Status(path.string() + ": " + cause);
}

struct Mapping {
  std::string_view bytes;
  std::shared_ptr<const void> owner;
};

Status Map(const Path& path, Mapping& mapping);

// Writes the pieces beside the file, and then renames them onto it. The file keeps its permissions,
// a symbolic link keeps pointing to it, and one that is read-only is refused.
Status Replace(const Path& path, const std::vector<std::string_view>& pieces);

}  // namespace softhalf::safetensors

#endif  // SOFTHALF_SAFETENSORS_FILES_H_
