// Embeddings: operands and rules.
#ifndef SOFTHALF_OPS_EMBEDDING_OP_H_
#define SOFTHALF_OPS_EMBEDDING_OP_H_

#include "core/op.h"

namespace softhalf::op {

// The rules of both passes, once the table and the rows are described.
static inline softhalf_status CheckLookup(const softhalf_embedding_args& args, Operand& indices) {
  SOFTHALF_REQUIRE(args.table.batch == 1, SOFTHALF_BAD_SHAPE, "table: must be one matrix");
  SOFTHALF_REQUIRE(args.y.cols == args.table.cols, SOFTHALF_BAD_SHAPE,
                   "y: must have the columns of the table");
  SOFTHALF_REQUIRE(RowCount(args.y) == static_cast<uint32_t>(RowCount(args.y)), SOFTHALF_TOO_LARGE,
                   "y: must have fewer than 2^32 rows");
  return indices.Describe(args.index_dtype, RowCount(args.y));
}

static inline softhalf_status CheckIndices(const softhalf_embedding_args& args,
                                           const void* indices) {
  for (size_t i = 0; i < args.y.batch * args.y.rows; ++i) {
    const int64_t index = IndexAt(args.index_dtype, indices, i);
    SOFTHALF_REQUIRE(index == args.ignore_index || IsIndexBelow(index, args.table.rows),
                     SOFTHALF_BAD_VALUE,
                     "indices: one is neither a row of the table nor the ignore index");
  }
  return kOk;
}

#define SOFTHALF_EMBEDDING_OPERANDS(OPERAND)              \
  OPERAND(const void, table, SOFTHALF_FLOATS, kPlain)     \
  OPERAND(const void, indices, SOFTHALF_INTEGERS, kPlain) \
  OPERAND(void, y, SOFTHALF_FLOATS, kPlain)

struct Embedding {
  using Args = softhalf_embedding_args;
  SOFTHALF_OPERANDS(SOFTHALF_EMBEDDING_OPERANDS);
};

static inline softhalf_status Check(const Embedding::Args& args, Embedding::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_FLUSH_TINY);
  SOFTHALF_DESCRIBE(table);
  SOFTHALF_DESCRIBE(y);
  return CheckLookup(args, operands.indices());
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const Embedding::Args& args, const Embedding& call) {
  return CheckIndices(args, call.indices);
}

#define SOFTHALF_EMBEDDING_BACKWARD_OPERANDS(OPERAND)     \
  OPERAND(const void, dy, SOFTHALF_FLOATS, kPlain)        \
  OPERAND(const void, indices, SOFTHALF_INTEGERS, kPlain) \
  OPERAND(void, dtable, SOFTHALF_FLOATS, kPlain)

struct EmbeddingBackward {
  using Args = softhalf_embedding_args;
  SOFTHALF_OPERANDS(SOFTHALF_EMBEDDING_BACKWARD_OPERANDS);
};

static inline softhalf_status Check(const EmbeddingBackward::Args& args,
                                    EmbeddingBackward::Operands& operands) {
  SOFTHALF_REQUIRE_FLAGS(SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(operands.dy().Describe(args.y));
  SOFTHALF_TRY(operands.dtable().Describe(args.table));
  return CheckLookup(args, operands.indices());
}

static inline softhalf_status CheckData(const softhalf_context& /*context*/,
                                        const EmbeddingBackward::Args& args,
                                        const EmbeddingBackward& call) {
  return CheckIndices(args, call.indices);
}

}  // namespace softhalf::op

#endif  // SOFTHALF_OPS_EMBEDDING_OP_H_
