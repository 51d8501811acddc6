#include "file.h"

#include <dirent.h>
#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>
#include <memory>
#include <stdexcept>

namespace {

struct Close {
  void operator()(std::FILE* file) const { std::fclose(file); }
  void operator()(DIR* folder) const { closedir(folder); }
};
using File = std::unique_ptr<std::FILE, Close>;

std::runtime_error Failure(const std::string& verb, const std::string& path,
                           const std::string& why = std::strerror(errno)) {
  return std::runtime_error("cannot " + verb + " '" + path + "': " + why);
}

std::string MemoryLimit() {
  rlimit address_space = {}, data = {};
  getrlimit(RLIMIT_AS, &address_space);
  getrlimit(RLIMIT_DATA, &data);
  const rlim_t limit = std::min(address_space.rlim_cur, data.rlim_cur);
  if (limit == RLIM_INFINITY) return "this machine's memory";
  return "the memory limit of " + std::to_string(limit >> 20) + " MiB";
}

// With its slash, or empty.
std::string FolderOf(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }

// Where symbolic links lead. Unlike realpath's, that file need not exist yet.
std::string FollowLinks(const std::string& given) {
  std::string path = given;
  char target[PATH_MAX];
  for (int hops = 0; hops < 40; ++hops) {
    const ssize_t length = readlink(path.c_str(), target, sizeof target);
    if (length < 0) return path;
    path = (target[0] == '/' ? "" : FolderOf(path)).append(target, length);
  }
  throw Failure("write", given, std::strerror(ELOOP));
}

constexpr char kPartial[] = ".partial-";

// The file beside the target that will replace it. It is locked for as long as its writer lives.
class PartialFile {
 public:
  explicit PartialFile(const std::string& path)
      : given_(path),
        target_(FollowLinks(path)),
        name_(target_ + kPartial + std::to_string(getpid())) {
    struct stat old = {};
    const bool exists = stat(target_.c_str(), &old) == 0;
    // Renaming asks only the folder's permission, and access() lets root write anything.
    if (exists && ((old.st_mode & 0222) == 0 || access(target_.c_str(), W_OK) != 0))
      throw Failure("write", given_, "it is read-only");
    file_.reset(std::fopen(name_.c_str(), "wb"));
    if (file_ == nullptr) throw Failure("write", given_);
    flock(fileno(file_.get()), LOCK_EX);
    if (exists) fchmod(fileno(file_.get()), old.st_mode & 0777);
  }
  ~PartialFile() { std::remove(name_.c_str()); }
  PartialFile(const PartialFile&) = delete;
  PartialFile& operator=(const PartialFile&) = delete;

  void Commit(std::string_view bytes) const {
    std::FILE* const file = file_.get();
    if (std::fwrite(bytes.data(), bytes.size(), 1, file) != 1 || std::fflush(file) != 0 ||
        fsync(fileno(file)) != 0 || std::rename(name_.c_str(), target_.c_str()) != 0) {
      throw Failure("write", given_);
    }
  }

  // Removes the target's partial files whose writers are dead.
  void RemoveAbandoned() const {
    const std::string folder = FolderOf(target_), prefix = target_ + kPartial;
    const std::unique_ptr<DIR, Close> entries(opendir((folder + ".").c_str()));
    while (const dirent* entry = entries != nullptr ? readdir(entries.get()) : nullptr) {
      const std::string other = folder + entry->d_name;
      if (other.substr(0, other.find_last_not_of("0123456789") + 1) != prefix) continue;
      const File file(std::fopen(other.c_str(), "rb"));
      if (file != nullptr && flock(fileno(file.get()), LOCK_SH | LOCK_NB) == 0)
        std::remove(other.c_str());
    }
  }

 private:
  std::string given_, target_, name_;
  File file_;
};

}  // namespace

std::string ReadFile(const std::string& path) try {
  const File file(std::fopen(path.c_str(), "rb"));
  struct stat status = {};
  if (file == nullptr || fstat(fileno(file.get()), &status) != 0) throw Failure("read", path);
  std::string bytes;
  if (S_ISREG(status.st_mode)) bytes.reserve(static_cast<size_t>(status.st_size));
  char chunk[1 << 16];
  while (std::feof(file.get()) == 0) {
    const size_t count = std::fread(chunk, 1, sizeof chunk, file.get());
    if (std::ferror(file.get()) != 0) throw Failure("read", path);
    bytes.append(chunk, count);
  }
  return bytes;
} catch (const std::bad_alloc&) {
  throw Failure("read", path, "it does not fit in " + MemoryLimit());
}

void PrepareToReplace(const std::string& path) { PartialFile(path).RemoveAbandoned(); }

void ReplaceFile(const std::string& path, std::string_view bytes) {
  PartialFile(path).Commit(bytes);
}
