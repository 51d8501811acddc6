// What attention refuses, and the workspace that it asks for.
#include "support/refusals.h"

namespace test::attention_arguments_test {
namespace {

softhalf_heads Stacked(size_t heads, size_t rows, size_t cols,
                       softhalf_dtype dtype = SOFTHALF_BF16) {
  return softhalf_heads_stacked(dtype, 2, heads, rows, cols);
}

TEST_F(Arguments, Attention) {
  struct Call {
    softhalf_attention_backward_args args;
    char *inputs, *mask, *y, *statistics, *dq, *dk, *dv, *dbias;
    bool is_backward = false;
    softhalf_status operator()() const {
      const softhalf::Context context;
      auto* const saved = reinterpret_cast<float*>(statistics);
      if (is_backward) {
        return softhalf_attention_backward(context, &args, inputs, inputs, inputs, inputs, mask, y,
                                           saved, inputs, dq, dk, dv, dbias);
      }
      const softhalf_attention_args forward = {
          sizeof forward, args.scale, args.flags, args.q,        args.k,       args.v,
          args.y,         args.bias,  args.mask,  args.soft_cap, args.dropout, args.counter};
      return softhalf_attention(context, &forward, inputs, inputs, inputs, inputs, mask, y, saved);
    }
  };
  auto forward = softhalf_attention_defaults(Stacked(4, 3, 8), Stacked(2, 5, 8), Stacked(2, 5, 8),
                                             Stacked(4, 3, 8));
  forward.bias = Stacked(4, 3, 5);
  forward.mask = Stacked(1, 1, 5, SOFTHALF_BOOL);
  Call valid = {softhalf_attention_backward_defaults(&forward),
                Slot(0),
                Slot(1),
                Slot(2),
                Slot(3),
                Slot(4),
                Slot(5),
                Slot(6),
                Slot(7)};
  valid.args.dbias = forward.bias;
  const std::vector<Refusal<Call>> of_both = {
      REFUSE(BAD_VALUE, "flags", c.args.flags = SOFTHALF_SATURATE),
      REFUSE(BAD_VALUE, "scale", c.args.scale = NAN),
      REFUSE(BAD_DTYPE, "q", c.args.q.dtype = SOFTHALF_NONE),
      REFUSE(BAD_DTYPE, "bias", c.args.bias.dtype = SOFTHALF_BOOL),
      REFUSE(BAD_DTYPE, "mask", c.args.mask.dtype = SOFTHALF_FP32),
      REFUSE(BAD_DTYPE, "mask", c.args.mask = {}),
      REFUSE(BAD_SHAPE, "q", c.args.q.cols = 0),
      REFUSE(BAD_SHAPE, "k", c.args.k.heads = 0),
      REFUSE(BAD_SHAPE, "k", c.args.k.heads = 3),
      REFUSE(BAD_SHAPE, "k", c.args.k.cols = 7),
      REFUSE(BAD_SHAPE, "k", c.args.k.sequences = 1),
      REFUSE(BAD_SHAPE, "v", c.args.v.rows = 4),
      REFUSE(BAD_SHAPE, "y", c.args.y.cols = 7),
      REFUSE(BAD_SHAPE, "bias", c.args.bias.heads = 2),
      REFUSE(BAD_SHAPE, "mask", c.args.mask.cols = 1),
      REFUSE(TOO_LARGE, "k", c.args.k.row_stride = SIZE_MAX / 2),
      REFUSE(TOO_LARGE, "v", c.args.v.sequence_stride = SIZE_MAX / 2),
      REFUSE(UNSUPPORTED, "q", c.args.q.cols = c.args.k.cols = SOFTHALF_ATTENTION_MAX_WIDTH + 1),
  };
  ExpectRefusals(valid, of_both);
  ExpectRefusals(valid, {REFUSE(BAD_STRIDE, "y", c.args.y.row_stride = 7),
                         REFUSE(BAD_STRIDE, "y", c.args.y.head_stride = 0),
                         REFUSE(BAD_STRIDE, "y", --c.args.y.sequence_stride)});
  valid.is_backward = true;
  ExpectRefusals(valid, of_both);
  ExpectRefusals(
      valid,
      {REFUSE(BAD_SHAPE, "dy", c.args.dy.rows = 2), REFUSE(BAD_SHAPE, "dq", c.args.dq.heads = 2),
       REFUSE(BAD_SHAPE, "dk", c.args.dk.rows = 4), REFUSE(BAD_SHAPE, "dv", c.args.dv.cols = 4),
       REFUSE(BAD_SHAPE, "dbias", c.args.dbias.sequences = 1),
       REFUSE(BAD_SHAPE, "dbias", c.args.bias.dtype = SOFTHALF_NONE),
       REFUSE(BAD_STRIDE, "dv", c.args.dv.head_stride = 8)});
}

TEST_AT_EACH_LEVEL(AttentionArguments, TheLeastWorkspaceIsNeededAndEnough) {
  const softhalf_heads x = Stacked(1, 3, SOFTHALF_ATTENTION_MAX_WIDTH);
  const softhalf_attention_args args = softhalf_attention_defaults(x, x, x, x);
  softhalf_workspace_size size;
  ASSERT_TRUE(Ok(softhalf_attention_workspace(&args, 1, &size)));
  ASSERT_GT(size.least, 0U);
  std::vector<uint16_t> workspace(size.least), q(x.sequences * x.sequence_stride), y = q;
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace.data();
  const auto call = [&](size_t bytes) {
    context.workspace_bytes = bytes;
    return softhalf_attention(&context, &args, q.data(), q.data(), q.data(), nullptr, nullptr,
                              y.data(), nullptr);
  };
  EXPECT_TRUE(Refused(call(size.least - 1), SOFTHALF_BAD_VALUE, "workspace: "));
  EXPECT_TRUE(Ok(call(size.least)));
}

TEST_AT_EACH_LEVEL(AttentionArguments, WorkspaceIsBoundedAtAnyLength) {
  for (const size_t tokens : {1, 512, 8192, 100000}) {
    for (const size_t width : {1, 64, SOFTHALF_ATTENTION_MAX_WIDTH}) {
      const softhalf_heads x = Stacked(1, tokens, width);
      const softhalf_attention_args args = softhalf_attention_defaults(x, x, x, x);
      const softhalf_attention_backward_args backward = softhalf_attention_backward_defaults(&args);
      for (const size_t threads : {1, 5}) {
        softhalf_workspace_size sizes[2];
        ASSERT_TRUE(Ok(softhalf_attention_workspace(&args, threads, &sizes[0])));
        ASSERT_TRUE(Ok(softhalf_attention_backward_workspace(&backward, threads, &sizes[1])));
        for (const softhalf_workspace_size& size : sizes) {
          EXPECT_LE(size.least, size.best);
          EXPECT_LE(size.best, threads * SOFTHALF_MAX_WORKSPACE_PER_THREAD);
        }
      }
    }
  }
}

}  // namespace
}  // namespace test::attention_arguments_test
