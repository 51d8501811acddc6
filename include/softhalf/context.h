/* The memory and threads that a caller lends to a call. Neither ever changes a result. */
#ifndef SOFTHALF_CONTEXT_H_
#define SOFTHALF_CONTEXT_H_

#include "softhalf/base.h"

SOFTHALF_BEGIN_C

typedef void (*softhalf_task)(void* job, size_t index);

/* Runs task(job, i) once for each i below `count`, on any threads and in any order, and returns
 * when all have finished. `count` never exceeds the context's `threads`. Tasks do not wait for
 * each other, so running them one by one is always correct. */
typedef void (*softhalf_parallel_for)(void* pool, size_t count, softhalf_task task, void* job);

/* Every operation takes a context, or null for one thread and no workspace. Only those with a
 * _workspace function use a workspace. Calls that run at once may share a pool, but not that. */
typedef struct softhalf_context {
  size_t struct_size;
  void* workspace; /* any alignment; its contents mean nothing between calls */
  size_t workspace_bytes;
  softhalf_parallel_for parallel_for; /* null means serial */
  void* pool;                         /* the first argument of parallel_for */
  size_t threads;                     /* how many tasks can run at once: at least 1 */
} softhalf_context;

/* One thread and no workspace.
 *
 * Start every struct that has a `struct_size` from its _defaults function. Later versions add
 * fields at the end, and use the size to tell which of them a caller knows. */
static inline softhalf_context softhalf_context_defaults(void) {
  softhalf_context context;
  memset(&context, 0, sizeof context);
  context.struct_size = sizeof context;
  context.threads = 1;
  return context;
}

/* The answer to a workspace query, in bytes, for all threads together. It depends on the port, the
 * level and the release. A query checks the argument struct as the call itself would. */
typedef struct softhalf_workspace_size {
  size_t least; /* the call needs this much: 0, except in attention */
  size_t best;  /* more than this does not make it faster */
} softhalf_workspace_size;

/* No operation uses more threads than this, and no pool has more. */
#define SOFTHALF_MAX_THREADS 1024

/* No operation but softhalf_scatter_add can use more workspace than this for each thread. */
#define SOFTHALF_MAX_WORKSPACE_PER_THREAD ((size_t)3 << 20)

/* A thread with a stack of this size can make any call, or run any task. Add your own frames. */
#define SOFTHALF_THREAD_STACK ((size_t)32 << 10)

SOFTHALF_END_C

#endif /* SOFTHALF_CONTEXT_H_ */
