#include "checkpoint.h"

#include <unistd.h>

#include <cerrno>
#include <stdexcept>

#include "file.h"

namespace {

// Its line end shows up a transfer in text mode.
constexpr std::string_view kMagic = "softhalf-train\r\n";
constexpr uint64_t kVersion = 1;
static_assert(Archive::kHeaderBytes == kMagic.size() + 3 * sizeof(uint64_t));

std::runtime_error Unusable(const std::string& path, const std::string& why) {
  return std::runtime_error("'" + path + "' " + why);
}

}  // namespace

uint64_t Hash(std::string_view bytes) {
  uint64_t hash = 0xCBF29CE484222325;
  for (const char byte : bytes) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001B3;
  return hash;
}

uint64_t Archive::Transfer(uint64_t word, size_t size) {
  if (source_.empty()) {
    for (size_t i = 0; i < size; ++i) bytes_ += static_cast<char>(word >> (8 * i));
    return word;
  }
  if (bytes_.size() - cursor_ < size)
    throw Unusable(source_, "holds a smaller model than this one");
  word = 0;
  for (size_t i = 0; i < size; ++i)
    word |= uint64_t{static_cast<unsigned char>(bytes_[cursor_++])} << (8 * i);
  return word;
}

void Archive::Expect(bool holds, const char* field) const {
  if (!holds) throw Unusable(source_, std::string("holds an impossible ") + field);
}

void Archive::ExpectEnd() const {
  if (cursor_ != bytes_.size()) throw Unusable(source_, "holds a larger model than this one");
}

std::optional<Archive> Archive::Load(const std::string& path) {
  if (access(path.c_str(), F_OK) != 0 && errno == ENOENT) return std::nullopt;
  return Parse(ReadFile(path), path);
}

Archive Archive::Parse(std::string file, const std::string& path) {
  Archive archive(std::move(file));
  archive.source_ = path;
  const std::string_view bytes = archive.bytes_;
  if (bytes.empty() || bytes.substr(0, kMagic.size()) != kMagic.substr(0, bytes.size())) {
    throw Unusable(path, "is not a checkpoint of softhalf-train");
  }
  if (bytes.size() < kHeaderBytes) throw Unusable(path, "is truncated");
  archive.cursor_ = kMagic.size();
  uint64_t version = 0, size = 0, hash = 0;
  for (uint64_t* field : {&version, &size, &hash}) archive(*field);
  if (version != kVersion) {
    throw Unusable(path, "has format version " + std::to_string(version) +
                             ", and this program reads version " + std::to_string(kVersion));
  }
  const std::string_view body = bytes.substr(kHeaderBytes);
  if (body.size() < size) throw Unusable(path, "is truncated");
  if (body.size() > size || Hash(body) != hash)
    throw Unusable(path, "is damaged: its checksum is wrong");
  return archive;
}

std::string Archive::File() const {
  Archive header{std::string(kMagic)};
  for (uint64_t field : {kVersion, uint64_t{bytes_.size()}, Hash(bytes_)}) header(field);
  return header.bytes_ + bytes_;
}
