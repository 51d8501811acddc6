// A status that cannot be ignored by accident, and a context that owns its memory and threads.
#ifndef SOFTHALF_CONTEXT_HPP_
#define SOFTHALF_CONTEXT_HPP_

#include <cstddef>
#include <cstdlib>
#include <utility>

#include "softhalf/context.h"
#include "softhalf/pool.h"

namespace softhalf {

// A softhalf_status: see base.h.
class [[nodiscard]] Status {
 public:
  Status(softhalf_status status) : status_(status) {}

  bool ok() const { return status_.code == SOFTHALF_OK; }
  softhalf_code code() const { return status_.code; }
  const char* message() const { return status_.message; }

 private:
  softhalf_status status_;
};

// Serves one call at a time. It converts to the C context, so the C functions take it too.
//
// It never fails. Short of threads it holds one, and short of memory no workspace. Calls are then
// slower but give the same results, except that attention may be refused. Otherwise a workspace
// of its own is enough for every operation, and pages that no call uses cost nothing.
class Context {
 public:
  // One thread. This constructor also works in builds without the pool.
  Context() { Allocate(); }

  // With a pool of that many threads, the calling one included, but at most SOFTHALF_MAX_THREADS.
  explicit Context(std::size_t threads) : Context(threads, nullptr, 0) { Allocate(); }

  // One thread, on the caller's workspace. This constructor needs neither the pool nor a heap.
  Context(void* workspace, std::size_t bytes) {
    context_.workspace = workspace;
    context_.workspace_bytes = bytes;
  }

  Context(std::size_t threads, void* workspace, std::size_t bytes) : Context(workspace, bytes) {
    if (threads > SOFTHALF_MAX_THREADS) threads = SOFTHALF_MAX_THREADS;
    softhalf_pool* pool = nullptr;
    if (threads > 1 && softhalf_pool_create(threads, &pool).code == SOFTHALF_OK) {
      softhalf_pool_attach(pool, &context_);
      destroy_pool_ = softhalf_pool_destroy;
    }
  }

  Context(Context&& other) noexcept { Swap(other); }
  Context& operator=(Context&& other) noexcept {
    Swap(other);
    return *this;
  }
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  ~Context() {
    if (free_workspace_ != nullptr) free_workspace_(context_.workspace);
    if (destroy_pool_ != nullptr) destroy_pool_(static_cast<softhalf_pool*>(context_.pool));
  }

  std::size_t threads() const { return context_.threads; }
  std::size_t workspace_bytes() const { return context_.workspace_bytes; }
  operator const softhalf_context*() const { return &context_; }

 private:
  void Allocate() {
    const std::size_t bytes = context_.threads * SOFTHALF_MAX_WORKSPACE_PER_THREAD;
    context_.workspace = std::malloc(bytes);
    context_.workspace_bytes = context_.workspace != nullptr ? bytes : 0;
    free_workspace_ = std::free;
  }

  void Swap(Context& other) {
    std::swap(context_, other.context_);
    std::swap(destroy_pool_, other.destroy_pool_);
    std::swap(free_workspace_, other.free_workspace_);
  }

  softhalf_context context_ = softhalf_context_defaults();
  void (*destroy_pool_)(softhalf_pool*) = nullptr;
  void (*free_workspace_)(void*) = nullptr;
};

}  // namespace softhalf

#endif  // SOFTHALF_CONTEXT_HPP_
