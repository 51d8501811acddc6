// What one backend owns: its threads and its temporary memory.
#ifndef SOFTHALF_GGML_STREAM_H_
#define SOFTHALF_GGML_STREAM_H_

#include <cstdlib>
#include <memory>
#include <vector>

#include "softhalf/pool.h"
#include "view.h"

namespace softhalf::ggml {

// Throws the status's message, unless all is well. Nothing that is thrown reaches the host.
void Check(softhalf_status status);

class Stream {
 public:
  // Gives back, at its end, the temporaries that were taken during its life.
  class Scope {
   public:
    explicit Scope(Stream& stream) : stream_(stream), taken_(stream.taken_) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() { stream_.taken_ = taken_; }

   private:
    Stream& stream_;
    size_t taken_;
  };

  // llama.cpp alternates between two counts, so the pool never shrinks.
  void UseThreads(size_t threads);

  const softhalf_context* Context() const { return &context_; }

  // The context, with the best workspace for a call. `query` is that call's _workspace function.
  template <class Query, class Args>
  const softhalf_context* ContextFor(Query query, const Args& args) {
    softhalf_workspace_size size;
    Check(query(&args, context_.threads, &size));
    context_.workspace = workspace_.Reserve(size.best);
    context_.workspace_bytes = size.best;
    return &context_;
  }

  // Dense, uninitialised memory, which lasts until the innermost Scope ends.
  View Temporary(softhalf_dtype dtype, const Extents& sizes);

  // y = x, rounded to nearest.
  void Copy(const View& x, const View& y) const;

  // A dense, temporary copy of x.
  View Staged(const View& x, softhalf_dtype dtype);

  // Each returns x itself if it can, and otherwise a staged copy.
  View WithRows(const View& x) { return x.HasRows() ? x : Staged(x, x.dtype); }
  View InPlaceOrApartFrom(const View& y, const View& x) {
    return x.IsInPlaceOn(y) || !x.Overlaps(y) ? x : Staged(x, x.dtype);
  }

 private:
  // Memory that starts a cache line. It grows, and then forgets its contents.
  class Buffer {
   public:
    void* Reserve(size_t bytes);

   private:
    struct Free {
      void operator()(void* memory) const { std::free(memory); }
    };
    std::unique_ptr<void, Free> memory_;
    size_t bytes_ = 0;
  };

  struct DestroyPool {
    void operator()(softhalf_pool* pool) const { softhalf_pool_destroy(pool); }
  };

  std::unique_ptr<softhalf_pool, DestroyPool> pool_;
  size_t pool_threads_ = 1;
  softhalf_context context_ = softhalf_context_defaults();
  Buffer workspace_;
  std::vector<Buffer> temporaries_;
  size_t taken_ = 0;
};

}  // namespace softhalf::ggml

#endif  // SOFTHALF_GGML_STREAM_H_
