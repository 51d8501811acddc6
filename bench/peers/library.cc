#include "peers/library.h"

#include <benchmark/benchmark.h>
#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>

namespace bench {
namespace {

void* Open(const std::string& path, Library::Scope scope) {
  if (scope != Library::kCopy)
    return dlopen(path.c_str(), RTLD_NOW | (scope == Library::kGlobal ? RTLD_GLOBAL : RTLD_LOCAL));
#ifdef LM_ID_NEWLM
  return dlmopen(LM_ID_NEWLM, path.c_str(), RTLD_NOW);
#else
  return nullptr;
#endif
}

}  // namespace

std::vector<std::string>& PeerPrefixes() {
  static std::vector<std::string> prefixes;
  return prefixes;
}

void Announce(const std::string& name, const std::string& description) {
  std::printf("%s: %s\n", name.c_str(), description.c_str());
  benchmark::AddCustomContext("setup/" + name, description);
}

Library::Library(const std::string& file, Scope scope) {
  for (const std::string& prefix : PeerPrefixes()) {
    const std::string path = (prefix + "/lib/").append(file);
    if (access(path.c_str(), F_OK) != 0) continue;
    handle_ = Open(path, scope);
    if (handle_ == nullptr) std::fprintf(stderr, "softhalf-bench: %s\n", dlerror());
    prefix_ = prefix;
    return;
  }
  handle_ = Open(file, scope);
}

void* Library::Find(const char* name) const {
  void* const address = dlsym(handle_, name);
  if (address != nullptr) return address;
  std::fprintf(stderr, "softhalf-bench: a peer lacks %s\n", name);
  std::exit(1);
}

}  // namespace bench
