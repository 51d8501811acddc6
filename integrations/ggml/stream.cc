#include "stream.h"

#include <algorithm>
#include <new>
#include <stdexcept>

namespace softhalf::ggml {

void Check(softhalf_status status) {
  if (status.code != SOFTHALF_OK) throw std::runtime_error(status.message);
}

void Stream::UseThreads(size_t threads) {
  threads = std::min<size_t>(threads, SOFTHALF_MAX_THREADS);
  if (threads > pool_threads_) {
    softhalf_pool* pool = nullptr;
    Check(softhalf_pool_create(threads, &pool));
    pool_.reset(pool);
    pool_threads_ = threads;
    Check(softhalf_pool_attach(pool, &context_));
  }
  context_.threads = threads;
  // A workspace that failed to grow during the last graph is gone.
  context_.workspace = nullptr;
  context_.workspace_bytes = 0;
}

View Stream::Temporary(softhalf_dtype dtype, const Extents& sizes) {
  if (taken_ == temporaries_.size()) temporaries_.emplace_back();
  View view = View::Dense(dtype, sizes, nullptr);
  view.data =
      static_cast<char*>(temporaries_[taken_++].Reserve(view.Count() * view.ElementBytes()));
  return view;
}

void Stream::Copy(const View& x, const View& y) const {
  const softhalf_copy_args args = softhalf_copy_defaults(x.Tensor(), y.Tensor());
  Check(softhalf_copy(&context_, &args, x.data, y.data));
}

View Stream::Staged(const View& x, softhalf_dtype dtype) {
  const View copy = Temporary(dtype, x.sizes);
  Copy(x, copy);
  return copy;
}

void* Stream::Buffer::Reserve(size_t bytes) {
  constexpr size_t kCacheLine = 64;
  if (bytes > bytes_) {
    memory_.reset();
    bytes_ = 0;
    // With room to spare, since some temporaries grow with every token.
    const size_t roomy = bytes + bytes / 8;
    void* memory = nullptr;
    if (posix_memalign(&memory, kCacheLine, roomy) != 0) throw std::bad_alloc();
    memory_.reset(memory);
    bytes_ = roomy;
  }
  return memory_.get();
}

}  // namespace softhalf::ggml
