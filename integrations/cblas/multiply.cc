// BLAS routines take no context, so the library keeps one pool, and a workspace for each thread
// that calls it. Without either, a call is slower but has the same result.
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

#include "routine.h"
#include "softhalf/pool.h"

namespace softhalf::cblas {
namespace {

constexpr long kMostThreads = SOFTHALF_MAX_THREADS;

pthread_once_t started = PTHREAD_ONCE_INIT;
softhalf_pool* pool;
pthread_key_t workspace_key;
bool has_workspace_key;

long WantedThreads() {
  const char* const variables[] = {"SOFTHALF_NUM_THREADS", "OMP_NUM_THREADS"};
  for (const char* variable : variables) {
    const char* text = getenv(variable);
    const long threads = text != nullptr ? strtol(text, nullptr, 10) : 0;
    if (threads > 0) return threads;
  }
#ifdef CPU_COUNT
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
#endif
  return sysconf(_SC_NPROCESSORS_ONLN);
}

void Start() {
  has_workspace_key = pthread_key_create(&workspace_key, free) == 0;
  const long threads = WantedThreads();
  if (threads > 1) softhalf_pool_create(threads < kMostThreads ? threads : kMostThreads, &pool);
}

// One block holds a workspace's size, and then its bytes. It grows, and is freed with its thread.
void LendWorkspace(size_t bytes, softhalf_context& context) {
  if (bytes == 0 || !has_workspace_key) return;
  auto* block = static_cast<size_t*>(pthread_getspecific(workspace_key));
  if (block == nullptr || *block < bytes) {
    auto* larger = static_cast<size_t*>(malloc(sizeof *block + bytes));
    if (larger == nullptr || pthread_setspecific(workspace_key, larger) != 0) return free(larger);
    free(block);
    block = larger;
    *block = bytes;
  }
  context.workspace = block + 1;
  context.workspace_bytes = *block;
}

// A status's text starts with the name of the argument.
blasint Blame(const char* message, Positions positions) {
  if (strncmp(message, "a:", 2) == 0) return positions.a;
  if (strncmp(message, "b:", 2) == 0) return positions.b;
  return strncmp(message, "c:", 2) == 0 ? positions.c : kNoPosition;
}

}  // namespace

bool Multiply(const char* name, Positions positions, const softhalf_gemm_args& args, const void* a,
              const void* b, void* c) {
  pthread_once(&started, Start);
  softhalf_context context = softhalf_context_defaults();
  softhalf_pool_attach(pool, &context);
  softhalf_workspace_size size = {};
  softhalf_status status = softhalf_gemm_workspace(&args, context.threads, &size);
  if (status.code == SOFTHALF_OK) {
    LendWorkspace(size.best, context);
    status = softhalf_gemm(&context, &args, a, b, nullptr, c);
  }
  if (status.code != SOFTHALF_OK) Report(name, Blame(status.message, positions));
  return status.code == SOFTHALF_OK;
}

// The core checks its buffers before its activation, so one that does not exist ends a valid call
// just before it would write.
bool CanMultiply(const char* name, Positions positions, const softhalf_gemm_args& args,
                 const void* a, const void* b, void* c) {
  constexpr softhalf_function kNoFunction = -1;
  const softhalf_status status =
      softhalf_gemm_activation(nullptr, &args, kNoFunction, a, b, nullptr, c);
  return Require(status.code == SOFTHALF_BAD_VALUE, name, Blame(status.message, positions));
}

}  // namespace softhalf::cblas
