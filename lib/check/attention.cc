#include "check/arguments.h"

namespace softhalf::check {
namespace {

struct HeadsRole {
  Role role;
  const char *shape_rule, *stride_rule;
};

#define SOFTHALF_HEADS_ROLE(name, traits, shape)                                  \
  HeadsRole {                                                                     \
    SOFTHALF_ROLE(name, traits), SOFTHALF_TEXT(name ": must have " shape),        \
        SOFTHALF_TEXT(name ": strides make its rows, heads or sequences overlap") \
  }
#define SOFTHALF_SHAPE_OF_Y "the sequences, heads and rows of q, and the columns of v"
#define SOFTHALF_SHAPE_OF_SCORES \
  "a column for each key, and sequences, heads and rows that are 1 or those of q"

constexpr HeadsRole kQ = SOFTHALF_HEADS_ROLE("q", kInput, "at least one head and one column");
constexpr HeadsRole kK = SOFTHALF_HEADS_ROLE(
    "k", kInput, "the sequences and columns of q, and a number of heads that divides that of q");
constexpr HeadsRole kV =
    SOFTHALF_HEADS_ROLE("v", kInput, "the sequences, heads and rows of k, and at least one column");
constexpr HeadsRole kBias = SOFTHALF_HEADS_ROLE("bias", kOptional, SOFTHALF_SHAPE_OF_SCORES);
constexpr HeadsRole kMask = {SOFTHALF_ROLE_OF("mask", Allow(SOFTHALF_BOOL), "bool", kOptional),
                             SOFTHALF_TEXT("mask: must have " SOFTHALF_SHAPE_OF_SCORES), ""};
constexpr HeadsRole kY = SOFTHALF_HEADS_ROLE("y", kOutput, SOFTHALF_SHAPE_OF_Y);
constexpr HeadsRole kForwardY = SOFTHALF_HEADS_ROLE("y", kInput, SOFTHALF_SHAPE_OF_Y);
constexpr Role kStatistics = SOFTHALF_ROLE("statistics", kOutput);
constexpr Role kForwardStatistics = SOFTHALF_ROLE("statistics", kInput);
constexpr HeadsRole kDy = SOFTHALF_HEADS_ROLE("dy", kInput, "the shape of y");
constexpr HeadsRole kDq = SOFTHALF_HEADS_ROLE("dq", kOutput, "the shape of q");
constexpr HeadsRole kDk = SOFTHALF_HEADS_ROLE("dk", kOutput, "the shape of k");
constexpr HeadsRole kDv = SOFTHALF_HEADS_ROLE("dv", kOutput, "the shape of v");
constexpr HeadsRole kDbias =
    SOFTHALF_HEADS_ROLE("dbias", kOutput | kOptional, "the shape of a bias that is present");

struct Axis {
  size_t size, stride;
};

// Finds a batch of matrices that covers the heads, so that the rules for those apply. It keeps the
// gaps that let blocks of columns share a matrix. Returns whether no two elements coincide.
bool Cover(const softhalf_heads& heads, softhalf_layout* cover) {
  *cover = softhalf_matrix(heads.dtype, 0, 0);
  if (heads.sequences == 0 || heads.heads == 0 || heads.rows == 0 || heads.cols == 0) return true;
  const Axis given[] = {{heads.rows, heads.row_stride},
                        {heads.heads, heads.head_stride},
                        {heads.sequences, heads.sequence_stride}};
  Axis axes[] = {{1, 0}, {1, 0}, {1, 0}};  // by rising stride
  size_t count = 0;
  bool repeats = false;
  for (const Axis& axis : given) {
    repeats |= axis.size > 1 && axis.stride == 0;
    if (axis.size == 1 || axis.stride == 0) continue;
    size_t i = count++;
    for (; i > 0 && axes[i - 1].stride > axis.stride; --i) axes[i] = axes[i - 1];
    axes[i] = axis;
  }
  size_t span = heads.cols;
  bool nests = true;
  for (size_t i = 0; i < count; ++i) {
    nests &= axes[i].stride >= span;
    span = Saturated(axes[i].size - 1, axes[i].stride, span);
  }
  if (!nests || span == SIZE_MAX) {
    *cover = softhalf_matrix(heads.dtype, 1, span);
  } else if (count < 3 || axes[2].stride == Saturated(axes[1].size, axes[1].stride)) {
    *cover = {heads.dtype,
              axes[1].size * axes[2].size,
              axes[0].size,
              heads.cols,
              axes[1].stride,
              axes[0].stride,
              1};
  } else {
    const size_t cols = (axes[0].size - 1) * axes[0].stride + heads.cols;
    *cover = {heads.dtype, axes[2].size, axes[1].size, cols, axes[2].stride, axes[1].stride, 1};
  }
  return nests && !repeats;
}

// Describes the operands of a call, one after the other.
class Describer {
 public:
  Describer(Operand* operands, softhalf_layout* covers) : operand_(operands), cover_(covers) {}

  softhalf_status Heads(const HeadsRole& role, const softhalf_heads& heads, bool shape_is_right) {
    const bool distinct = Cover(heads, cover_);
    SOFTHALF_TRY(Describe(role.role, *cover_++, operand_++));
    if (heads.dtype == SOFTHALF_NONE) return kOk;
    if (!shape_is_right) return {SOFTHALF_BAD_SHAPE, role.shape_rule};
    if (!distinct && (role.role.traits & kOutput) != 0)
      return {SOFTHALF_BAD_STRIDE, role.stride_rule};
    return kOk;
  }

  softhalf_status Statistics(const Role& role, const softhalf_heads& q) {
    const size_t queries = Saturated(Saturated(q.sequences, q.heads), q.rows);
    return Describe(role, SOFTHALF_FP32, Saturated(queries, 2), operand_++);
  }

 private:
  Operand* operand_;
  softhalf_layout* cover_;
};

bool SameRows(const softhalf_heads& a, const softhalf_heads& b) {
  return a.sequences == b.sequences && a.heads == b.heads && a.rows == b.rows;
}

bool SameShape(const softhalf_heads& a, const softhalf_heads& b) {
  return SameRows(a, b) && a.cols == b.cols;
}

// What both passes have: q, k, v, bias, mask, y and statistics.
template <class Args>
softhalf_status Shared(const Args* args, const HeadsRole& y, const Role& statistics,
                       Describer& describe) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE_FLAGS(args, SOFTHALF_CAUSAL | SOFTHALF_FLUSH_TINY);
  SOFTHALF_REQUIRE(IsFinite(args->scale), SOFTHALF_BAD_VALUE, "scale: must be finite");
  const softhalf_heads &q = args->q, &k = args->k, &v = args->v;
  const auto fits_scores = [&](const softhalf_heads& x) {
    return x.cols == k.rows && Broadcasts(x.sequences, q.sequences) &&
           Broadcasts(x.heads, q.heads) && Broadcasts(x.rows, q.rows);
  };
  SOFTHALF_TRY(describe.Heads(kQ, q, q.heads > 0 && q.cols > 0));
  SOFTHALF_TRY(describe.Heads(
      kK, k,
      k.sequences == q.sequences && k.cols == q.cols && k.heads > 0 && q.heads % k.heads == 0));
  SOFTHALF_TRY(describe.Heads(kV, v, SameRows(v, k) && v.cols > 0));
  SOFTHALF_TRY(describe.Heads(kBias, args->bias, fits_scores(args->bias)));
  SOFTHALF_TRY(describe.Heads(kMask, args->mask, fits_scores(args->mask)));
  SOFTHALF_TRY(describe.Heads(y, args->y, SameRows(args->y, q) && args->y.cols == v.cols));
  SOFTHALF_REQUIRE(q.cols <= SOFTHALF_ATTENTION_MAX_WIDTH, SOFTHALF_UNSUPPORTED,
                   "q: is wider than SOFTHALF_ATTENTION_MAX_WIDTH");
  SOFTHALF_REQUIRE(v.cols <= SOFTHALF_ATTENTION_MAX_WIDTH, SOFTHALF_UNSUPPORTED,
                   "v: is wider than SOFTHALF_ATTENTION_MAX_WIDTH");
  return describe.Statistics(statistics, q);
}

}  // namespace

softhalf_status Attention(const softhalf_attention_args* args, Operand (&operands)[7],
                          softhalf_layout (&covers)[6]) {
  Describer describe(operands, covers);
  return Shared(args, kY, kStatistics, describe);
}

softhalf_status AttentionBackward(const softhalf_attention_backward_args* args,
                                  Operand (&operands)[12], softhalf_layout (&covers)[11]) {
  Describer describe(operands, covers);
  SOFTHALF_TRY(Shared(args, kForwardY, kForwardStatistics, describe));
  SOFTHALF_TRY(describe.Heads(kDy, args->dy, SameShape(args->dy, args->y)));
  SOFTHALF_TRY(describe.Heads(kDq, args->dq, SameShape(args->dq, args->q)));
  SOFTHALF_TRY(describe.Heads(kDk, args->dk, SameShape(args->dk, args->k)));
  SOFTHALF_TRY(describe.Heads(kDv, args->dv, SameShape(args->dv, args->v)));
  return describe.Heads(kDbias, args->dbias,
                        args->bias.dtype != SOFTHALF_NONE && SameShape(args->dbias, args->bias));
}

}  // namespace softhalf::check
