#include "files.h"

#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <random>

#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif

namespace softhalf::safetensors {
namespace {

namespace fs = std::filesystem;
using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

std::error_code LastError() { return {errno, std::generic_category()}; }

#ifdef _WIN32
std::shared_ptr<const void> MapBytes(std::FILE* file, size_t /*bytes*/) {
  const auto handle = reinterpret_cast<HANDLE>(_get_osfhandle(fileno(file)));
  const HANDLE section = CreateFileMappingW(handle, nullptr, PAGE_READONLY, 0, 0, nullptr);
  const void* start = MapViewOfFile(section, FILE_MAP_READ, 0, 0, 0);
  CloseHandle(section);
  errno = ENOMEM;
  return start != nullptr ? std::shared_ptr<const void>(start, UnmapViewOfFile) : nullptr;
}

bool Sync(std::FILE* file) { return _commit(fileno(file)) == 0; }
#else
std::shared_ptr<const void> MapBytes(std::FILE* file, size_t bytes) {
  void* start = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, fileno(file), 0);
  if (start == MAP_FAILED) return nullptr;
  return {start, [bytes](void* mapped) { munmap(mapped, bytes); }};
}

bool Sync(std::FILE* file) { return fsync(fileno(file)) == 0; }
#endif

std::error_code Write(const Path& path, const std::vector<std::string_view>& pieces) {
  const File file(std::fopen(path.string().c_str(), "wb"), std::fclose);
  if (file == nullptr) return LastError();
  for (const std::string_view piece : pieces) {
    if (!piece.empty() && std::fwrite(piece.data(), piece.size(), 1, file.get()) != 1)
      return LastError();
  }
  return std::fflush(file.get()) == 0 && Sync(file.get()) ? std::error_code() : LastError();
}

}  // namespace

Status Map(const Path& path, Mapping& mapping) {
  std::error_code error;
  const uintmax_t bytes = fs::file_size(path, error);
  if (error) return Failure(path, error.message());
  if (bytes > PTRDIFF_MAX) return Failure(path, "it is larger than the address space");
  const File file(std::fopen(path.string().c_str(), "rb"), std::fclose);
  if (file == nullptr) return Failure(path, LastError().message());
  if (bytes == 0) return {};
  mapping.owner = MapBytes(file.get(), static_cast<size_t>(bytes));
  if (mapping.owner == nullptr) return Failure(path, LastError().message());
  mapping.bytes = {static_cast<const char*>(mapping.owner.get()), static_cast<size_t>(bytes)};
  return {};
}

Status Replace(const Path& path, const std::vector<std::string_view>& pieces) {
  std::error_code error, ignored;
  const Path target = fs::weakly_canonical(path, error);
  if (error) return Failure(path, error.message());
  const fs::file_status old = fs::status(target, ignored);
  if (fs::exists(old) && !fs::is_regular_file(old)) return Failure(path, "it is not a plain file");
  if ((old.permissions() & fs::perms::owner_write) == fs::perms::none)
    return Failure(path, "it is read-only");

  const Path partial = target.string() + ".partial-" + std::to_string(std::random_device()());
  error = Write(partial, pieces);
  if (!error && fs::exists(old)) fs::permissions(partial, old.permissions(), error);
  if (!error) fs::rename(partial, target, error);
  if (!error) return {};
  fs::remove(partial, ignored);
  return Failure(path, error.message());
}

}  // namespace softhalf::safetensors
