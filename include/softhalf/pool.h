/* A thread pool for callers who have none. Absent from builds with SOFTHALF_POOL=OFF. */
#ifndef SOFTHALF_POOL_H_
#define SOFTHALF_POOL_H_

#include "softhalf/context.h"

SOFTHALF_BEGIN_C

typedef struct softhalf_pool softhalf_pool;

/* Creates a pool of `threads`, the calling one included, or returns SOFTHALF_NO_RESOURCES. Fewer
 * than 1 or more than SOFTHALF_MAX_THREADS is SOFTHALF_BAD_VALUE. On POSIX, the new threads block
 * all signals but those of faults. On Windows, do not create or destroy a pool in DllMain.
 *
 * Any number of threads may use it: a call that finds it busy runs on its own thread. After fork,
 * the child may use and destroy the pool, but its calls run on one thread. A child that wants more
 * creates a pool of its own. */
SOFTHALF_API softhalf_status softhalf_pool_create(size_t threads, softhalf_pool** pool);

/* Stops the threads and frees the pool, which must be idle. Null is ignored. */
SOFTHALF_API void softhalf_pool_destroy(softhalf_pool* pool);

/* Sets the parallel_for, pool and threads of `context`. A null pool makes it serial. */
SOFTHALF_API softhalf_status softhalf_pool_attach(softhalf_pool* pool, softhalf_context* context);

SOFTHALF_END_C

#endif /* SOFTHALF_POOL_H_ */
