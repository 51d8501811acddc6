/* Embedding lookup and its backward pass. The rules of base.h apply, and neither is in place. */
#ifndef SOFTHALF_EMBEDDING_H_
#define SOFTHALF_EMBEDDING_H_

#include "softhalf/context.h"
#include "softhalf/layout.h"

SOFTHALF_BEGIN_C

/* In the backward pass, `table` and `y` describe their gradients. */
typedef struct softhalf_embedding_args {
  size_t struct_size;
  softhalf_dtype index_dtype; /* SOFTHALF_INT32 or SOFTHALF_INT64 */
  softhalf_flags flags;       /* SOFTHALF_FLUSH_TINY, and backward also SOFTHALF_ACCUMULATE */
  int64_t ignore_index;
  softhalf_layout table; /* one matrix, with a row for each entry */
  softhalf_layout y;     /* the table's columns, and a row for each of fewer than 2^32 indices */
} softhalf_embedding_args;

/* int32 indices, and an ignore index of -100. */
static inline softhalf_embedding_args softhalf_embedding_defaults(softhalf_layout table,
                                                                  softhalf_layout y) {
  softhalf_embedding_args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  args.index_dtype = SOFTHALF_INT32;
  args.ignore_index = -100;
  args.table = table;
  args.y = y;
  return args;
}

/* y[r] = table[indices[r]] for each of the batch * rows rows, with no error but the rounding to the
 * type of y. The ignore index gives a row of +0, even if the table has such a row. Any other index
 * outside the table is SOFTHALF_BAD_VALUE. */
SOFTHALF_API softhalf_status softhalf_embedding(const softhalf_context* context,
                                                const softhalf_embedding_args* args,
                                                const void* table, const void* indices, void* y);

/* dtable[v] = the sum of dy[r] over the r with indices[r] = v, in rising r, with the bits and the
 * error of softhalf_column_sums. Rows of dy with the ignore index are not read.
 *
 * A row that no index names is +0. With SOFTHALF_ACCUMULATE it is not touched, and the time then
 * does not depend on the size of the table. */
SOFTHALF_API softhalf_status softhalf_embedding_backward(const softhalf_context* context,
                                                         const softhalf_embedding_args* args,
                                                         const void* dy, const void* indices,
                                                         void* dtable);

/* The workspace for that call on `threads` threads. */
SOFTHALF_API softhalf_status softhalf_embedding_backward_workspace(
    const softhalf_embedding_args* args, size_t threads, softhalf_workspace_size* size);

SOFTHALF_END_C

#endif /* SOFTHALF_EMBEDDING_H_ */
