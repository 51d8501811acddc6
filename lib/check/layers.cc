#include "check/arguments.h"
#include "check/roles.h"

namespace softhalf::check {
namespace {

constexpr Role kSeparateY = With(kY, kRowMajor | kOutput);
constexpr Role kA = SOFTHALF_ROLE("a", kRead);
constexpr Role kB = SOFTHALF_ROLE("b", kRead);
constexpr Role kUp = SOFTHALF_ROLE("up", kRead | kOptional);
constexpr Role kDup = SOFTHALF_ROLE("dup", kWritten | kOptional);

constexpr Role kResidual = SOFTHALF_ROLE("residual", kRead | kOptional);
constexpr Role kSum = SOFTHALF_ROLE("sum", kWritten | kOptional);
constexpr Role kDsum = SOFTHALF_ROLE("dsum", kRead | kOptional);
constexpr Role kWeight = SOFTHALF_ROLE("weight", kRowMajor | kOptional);
constexpr Role kBias = SOFTHALF_ROLE("bias", kRowMajor | kOptional);
constexpr Role kDweight = SOFTHALF_ROLE("dweight", kRowMajor | kOptional | kOutput);
constexpr Role kDbias = SOFTHALF_ROLE("dbias", kRowMajor | kOptional | kOutput);
constexpr Role kStatistics = SOFTHALF_ROLE("statistics", kOutput);
constexpr Role kSavedStatistics = With(kStatistics, kInput);

constexpr Role kAngles = SOFTHALF_ROLE_OF("table", Allow(SOFTHALF_FP32), "fp32", kRowMajor);
constexpr Role kNewAngles = With(kAngles, kRowMajor | kOutput);
constexpr Role kFrequencies = SOFTHALF_ROLE_OF("frequencies", Allow(SOFTHALF_FP64), "fp64", kInput);
constexpr Role kPositions =
    SOFTHALF_ROLE_OF("positions", kIntegers | Allow(SOFTHALF_NONE), "int32, int64 or none", kInput);

constexpr Role kTable = SOFTHALF_ROLE("table", kRowMajor);
constexpr Role kDtable = SOFTHALF_ROLE("dtable", kRowMajor | kOutput);
constexpr Role kIndices = SOFTHALF_ROLE_OF("indices", kIntegers, "int32 or int64", kInput);

bool Absent(const softhalf_layout& layout) { return layout.dtype == SOFTHALF_NONE; }

softhalf_status DescribeAs(const Role& role, const softhalf_layout& layout,
                           const softhalf_layout& shape, const char* otherwise, Operand* operand) {
  SOFTHALF_TRY(Describe(role, layout, operand));
  if (Absent(layout) || SameShape(layout, shape)) return kOk;
  return {SOFTHALF_BAD_SHAPE, otherwise};
}

// For the operand args->field.
#define SOFTHALF_DESCRIBE_LIKE_X(role, field, operand) \
  SOFTHALF_TRY(DescribeAs(role, args->field, args->x,  \
                          SOFTHALF_TEXT(#field ": must have the shape of x"), &(operand)))
#define SOFTHALF_DESCRIBE_AS_ROW(role, field, operand)                                        \
  SOFTHALF_TRY(DescribeAs(role, args->field, softhalf_matrix(SOFTHALF_NONE, 1, args->x.cols), \
                          SOFTHALF_TEXT(#field ": must be one row with the columns of x"),    \
                          &(operand)))

softhalf_status Statistics(const Role& role, const softhalf_layout& x, Operand* operand) {
  const size_t count = IsEmpty(x) ? 0 : Saturated(RowCount(x), SOFTHALF_NORM_STATISTICS);
  return Describe(role, SOFTHALF_FP32, count, operand);
}

softhalf_status Sums(const softhalf_sums_args* args, Operand (&operands)[2]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kX, args->x, &operands[0]));
  SOFTHALF_REQUIRE(RowCount(args->x) < SIZE_MAX, SOFTHALF_TOO_LARGE, "x: has too many rows");
  return Describe(kSeparateY, args->y, &operands[1]);
}

softhalf_status Angles(const Role& role, const softhalf_layout& table, Operand* operand) {
  SOFTHALF_TRY(Describe(role, table, operand));
  SOFTHALF_REQUIRE(table.batch == 1 && table.cols > 0 && table.cols % 2 == 0, SOFTHALF_BAD_SHAPE,
                   "table: must be one matrix, with a positive and even number of columns");
  return kOk;
}

// `table` and `y` are described already.
softhalf_status Lookup(const softhalf_embedding_args& args, Operand* indices) {
  SOFTHALF_REQUIRE(args.table.batch == 1, SOFTHALF_BAD_SHAPE, "table: must be one matrix");
  SOFTHALF_REQUIRE(args.y.cols == args.table.cols, SOFTHALF_BAD_SHAPE,
                   "y: must have the columns of the table");
  SOFTHALF_REQUIRE(RowCount(args.y) == static_cast<uint32_t>(RowCount(args.y)), SOFTHALF_TOO_LARGE,
                   "y: must have fewer than 2^32 rows");
  return Describe(kIndices, args.index_dtype, RowCount(args.y), indices);
}

}  // namespace

softhalf_status Binary(const softhalf_binary_args* args, Operand (&operands)[3]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  const softhalf_layout &a = args->a, &b = args->b;
  SOFTHALF_TRY(Describe(kA, a, &operands[0]));
  SOFTHALF_TRY(Describe(kB, b, &operands[1]));
  SOFTHALF_REQUIRE(
      Broadcasts(b.batch, a.batch) && Broadcasts(b.rows, a.rows) && Broadcasts(b.cols, a.cols),
      SOFTHALF_BAD_SHAPE, "b: batch, rows and columns must each be 1, or those of a");
  return DescribeAs(kY, args->y, a, SOFTHALF_TEXT("y: must have the shape of a"), &operands[2]);
}

softhalf_status Scale(const softhalf_scale_args* args, Operand (&operands)[2]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(IsFinite(args->scale), SOFTHALF_BAD_VALUE, "scale: must be finite");
  SOFTHALF_TRY(Describe(kX, args->x, &operands[0]));
  SOFTHALF_DESCRIBE_LIKE_X(kY, y, operands[1]);
  return kOk;
}

softhalf_status RowSums(const softhalf_sums_args* args, Operand (&operands)[2]) {
  SOFTHALF_TRY(Sums(args, operands));
  const softhalf_layout &x = args->x, &y = args->y;
  SOFTHALF_REQUIRE(y.batch == x.batch && y.rows == x.rows && y.cols == 1, SOFTHALF_BAD_SHAPE,
                   "y: must have the batch and rows of x, and one column");
  return kOk;
}

softhalf_status ColumnSums(const softhalf_sums_args* args, Operand (&operands)[2]) {
  SOFTHALF_TRY(Sums(args, operands));
  const softhalf_layout &x = args->x, &y = args->y;
  SOFTHALF_REQUIRE(Broadcasts(y.batch, x.batch) && y.rows == 1 && y.cols == x.cols,
                   SOFTHALF_BAD_SHAPE,
                   "y: must have one row, the columns of x, and its batch or a batch of 1");
  return kOk;
}

softhalf_status Norm(const softhalf_norm_args* args, Operand (&operands)[7]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(IsFinite(args->epsilon) && args->epsilon >= 0, SOFTHALF_BAD_VALUE,
                   "epsilon: must be finite, and not negative");
  SOFTHALF_TRY(Describe(kX, args->x, &operands[0]));
  SOFTHALF_DESCRIBE_LIKE_X(kResidual, residual, operands[1]);
  SOFTHALF_DESCRIBE_AS_ROW(kWeight, weight, operands[2]);
  SOFTHALF_DESCRIBE_AS_ROW(kBias, bias, operands[3]);
  SOFTHALF_DESCRIBE_LIKE_X(kSum, sum, operands[4]);
  SOFTHALF_DESCRIBE_LIKE_X(kY, y, operands[5]);
  SOFTHALF_REQUIRE(Absent(args->sum) == Absent(args->residual), SOFTHALF_BAD_DTYPE,
                   "sum: must be present if and only if the residual is");
  return Statistics(kStatistics, args->x, &operands[6]);
}

softhalf_status NormBackward(const softhalf_norm_backward_args* args, Operand (&operands)[8]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kX, args->x, &operands[0]));
  SOFTHALF_DESCRIBE_AS_ROW(kWeight, weight, operands[2]);
  SOFTHALF_DESCRIBE_LIKE_X(kDy, dy, operands[3]);
  SOFTHALF_DESCRIBE_LIKE_X(kDsum, dsum, operands[4]);
  SOFTHALF_DESCRIBE_LIKE_X(kDx, dx, operands[5]);
  SOFTHALF_DESCRIBE_AS_ROW(kDweight, dweight, operands[6]);
  SOFTHALF_DESCRIBE_AS_ROW(kDbias, dbias, operands[7]);
  return Statistics(kSavedStatistics, args->x, &operands[1]);
}

softhalf_status Function(softhalf_function function) {
  SOFTHALF_REQUIRE(function >= SOFTHALF_RELU && function <= SOFTHALF_TANH, SOFTHALF_BAD_VALUE,
                   "function: is not one of the activation functions");
  return kOk;
}

softhalf_status Activation(const softhalf_activation_args* args, Operand (&operands)[3]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kX, args->x, &operands[0]));
  SOFTHALF_DESCRIBE_LIKE_X(kUp, up, operands[1]);
  SOFTHALF_DESCRIBE_LIKE_X(kY, y, operands[2]);
  return Function(args->function);
}

softhalf_status ActivationBackward(const softhalf_activation_backward_args* args,
                                   Operand (&operands)[5]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kX, args->x, &operands[0]));
  SOFTHALF_DESCRIBE_LIKE_X(kUp, up, operands[1]);
  SOFTHALF_DESCRIBE_LIKE_X(kDy, dy, operands[2]);
  SOFTHALF_DESCRIBE_LIKE_X(kDx, dx, operands[3]);
  SOFTHALF_DESCRIBE_LIKE_X(kDup, dup, operands[4]);
  SOFTHALF_REQUIRE(Absent(args->dup) == Absent(args->up), SOFTHALF_BAD_DTYPE,
                   "dup: must be present if and only if up is");
  return Function(args->function);
}

softhalf_status RotaryTable(const softhalf_rotary_table_args* args, Operand (&operands)[2]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE(Within(args->base, 1, 0x1p64), SOFTHALF_BAD_VALUE,
                   "base: must be from 1 to 2^64");
  SOFTHALF_TRY(Angles(kNewAngles, args->table, &operands[1]));
  SOFTHALF_REQUIRE(args->table.rows <= UINT32_MAX - args->first_position, SOFTHALF_BAD_VALUE,
                   "first_position: plus the table's rows must be below 2^32");
  return Describe(kFrequencies, SOFTHALF_FP64, args->table.cols / 2, &operands[0]);
}

softhalf_status Rotary(const softhalf_rotary_args* args, Operand (&operands)[4]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(
      args->pairing == SOFTHALF_PAIR_HALVES || args->pairing == SOFTHALF_PAIR_NEIGHBOURS,
      SOFTHALF_BAD_VALUE, "pairing: is not a SOFTHALF_PAIR_ value");
  const softhalf_layout &x = args->x, &table = args->table;
  SOFTHALF_TRY(Describe(kX, x, &operands[0]));
  SOFTHALF_TRY(Angles(kAngles, table, &operands[1]));
  SOFTHALF_TRY(Describe(kPositions, args->position_dtype, RowCount(x), &operands[2]));
  SOFTHALF_DESCRIBE_LIKE_X(kY, y, operands[3]);
  SOFTHALF_REQUIRE(args->head_width >= table.cols && x.cols % args->head_width == 0,
                   SOFTHALF_BAD_SHAPE,
                   "head_width: must divide the columns of x, and be at least those of the table");
  const size_t implied = args->position_dtype == SOFTHALF_NONE ? x.rows : 0;
  SOFTHALF_REQUIRE(
      args->first_position <= table.rows && implied <= table.rows - args->first_position,
      SOFTHALF_BAD_SHAPE, "table: has too few rows for first_position and x");
  return kOk;
}

softhalf_status Embedding(const softhalf_embedding_args* args, Operand (&operands)[3]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kTable, args->table, &operands[0]));
  SOFTHALF_TRY(Describe(kY, args->y, &operands[2]));
  return Lookup(*args, &operands[1]);
}

softhalf_status EmbeddingBackward(const softhalf_embedding_args* args, Operand (&operands)[3]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_ACCUMULATE | SOFTHALF_FLUSH_TINY);
  SOFTHALF_TRY(Describe(kDy, args->y, &operands[0]));
  SOFTHALF_TRY(Describe(kDtable, args->table, &operands[2]));
  return Lookup(*args, &operands[1]);
}

}  // namespace softhalf::check
