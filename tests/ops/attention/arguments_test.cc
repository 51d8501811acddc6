// What attention refuses, and the workspace that it asks for.
#include "softhalf/context.hpp"
#include "support/heads.h"

namespace test {
namespace {

softhalf_heads Stacked(size_t heads, size_t rows, size_t cols,
                       softhalf_dtype dtype = SOFTHALF_BF16) {
  return softhalf_heads_stacked(dtype, 2, heads, rows, cols);
}

// A valid call of either pass, for a test to break.
struct Call {
  explicit Call(size_t width = 8) {
    problem.q = Heads(problem.dq = Stacked(4, 3, width));
    problem.k = Heads(problem.dk = Stacked(2, 5, width));
    problem.v = Heads(problem.dv = Stacked(2, 5, width));
    problem.dy = Heads(problem.y = Stacked(4, 3, width));
    problem.bias = Heads(problem.dbias = Stacked(4, 3, 5));
    problem.mask = Heads(Stacked(1, 1, 5, SOFTHALF_BOOL));
    results = problem.Unwritten();
    args = problem.BackwardArgs();
    q = problem.q.data();
    mask = problem.mask.data();
    y = results.y.data();
    dk = results.dk.data();
    statistics = static_cast<float*>(results.statistics.data());
  }

  softhalf_status Forward(const softhalf_context* context) const {
    softhalf_attention_args forward = softhalf_attention_defaults(args.q, args.k, args.v, args.y);
    forward.struct_size += args.struct_size - sizeof args;
    forward.scale = args.scale;
    forward.flags = args.flags;
    forward.bias = args.bias;
    forward.mask = args.mask;
    return softhalf_attention(context, &forward, q, problem.k.data(), problem.v.data(),
                              problem.bias.data(), mask, y, statistics);
  }

  softhalf_status Backward(const softhalf_context* context) const {
    return softhalf_attention_backward(context, &args, q, problem.k.data(), problem.v.data(),
                                       problem.bias.data(), mask, y, statistics, problem.dy.data(),
                                       results.dq.data(), dk, results.dv.data(),
                                       results.dbias.data());
  }

  void ExpectRefused(softhalf_status status, softhalf_code code, const std::string& name) const {
    EXPECT_EQ(status.code, code) << status.message;
    EXPECT_EQ(std::string(status.message).rfind(name + ": ", 0), 0U) << status.message;
    EXPECT_TRUE(results.SameAs(problem.Unwritten()));
  }

  AttentionProblem problem;
  AttentionResults results;
  softhalf_attention_backward_args args;
  void *q, *mask, *y, *dk;
  float* statistics;
};

enum Passes { kForward = 1, kBackward = 2, kBoth = 3 };

struct Fault {
  Passes passes;
  softhalf_code code;
  const char* name;
  void (*apply)(Call&);
};

const Fault kFaults[] = {
    {kBoth, SOFTHALF_BAD_VALUE, "args", [](Call& c) { c.args.struct_size -= 8; }},
    {kBoth, SOFTHALF_BAD_VALUE, "flags", [](Call& c) { c.args.flags = SOFTHALF_SATURATE; }},
    {kBoth, SOFTHALF_BAD_VALUE, "scale", [](Call& c) { c.args.scale = NAN; }},
    {kBoth, SOFTHALF_BAD_DTYPE, "q", [](Call& c) { c.args.q.dtype = SOFTHALF_NONE; }},
    {kBoth, SOFTHALF_BAD_DTYPE, "bias", [](Call& c) { c.args.bias.dtype = SOFTHALF_BOOL; }},
    {kBoth, SOFTHALF_BAD_DTYPE, "mask", [](Call& c) { c.args.mask.dtype = SOFTHALF_FP32; }},
    {kBoth, SOFTHALF_BAD_DTYPE, "mask", [](Call& c) { c.args.mask = {}; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "q", [](Call& c) { c.args.q.cols = 0; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "k", [](Call& c) { c.args.k.heads = 0; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "k", [](Call& c) { c.args.k.heads = 3; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "k", [](Call& c) { c.args.k.cols = 7; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "k", [](Call& c) { c.args.k.sequences = 1; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "v", [](Call& c) { c.args.v.rows = 4; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "y", [](Call& c) { c.args.y.cols = 7; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "bias", [](Call& c) { c.args.bias.heads = 2; }},
    {kBoth, SOFTHALF_BAD_SHAPE, "mask", [](Call& c) { c.args.mask.cols = 1; }},
    {kBoth, SOFTHALF_TOO_LARGE, "k", [](Call& c) { c.args.k.row_stride = SIZE_MAX / 2; }},
    {kBoth, SOFTHALF_TOO_LARGE, "v", [](Call& c) { c.args.v.sequence_stride = SIZE_MAX / 2; }},
    {kBoth, SOFTHALF_NULL_POINTER, "q", [](Call& c) { c.q = nullptr; }},
    {kBoth, SOFTHALF_NULL_POINTER, "mask", [](Call& c) { c.mask = nullptr; }},
    {kBoth, SOFTHALF_MISALIGNED, "q", [](Call& c) { c.q = static_cast<char*>(c.q) - 1; }},
    {kForward, SOFTHALF_BAD_STRIDE, "y", [](Call& c) { c.args.y.row_stride = 7; }},
    {kForward, SOFTHALF_BAD_STRIDE, "y", [](Call& c) { c.args.y.head_stride = 0; }},
    {kForward, SOFTHALF_BAD_STRIDE, "y", [](Call& c) { --c.args.y.sequence_stride; }},
    {kForward, SOFTHALF_OVERLAP, "y", [](Call& c) { c.q = c.y; }},
    {kForward, SOFTHALF_OVERLAP, "y", [](Call& c) { c.statistics = static_cast<float*>(c.y); }},
    {kBackward, SOFTHALF_NULL_POINTER, "statistics", [](Call& c) { c.statistics = nullptr; }},
    {kBackward, SOFTHALF_BAD_SHAPE, "dy", [](Call& c) { c.args.dy.rows = 2; }},
    {kBackward, SOFTHALF_BAD_SHAPE, "dq", [](Call& c) { c.args.dq.heads = 2; }},
    {kBackward, SOFTHALF_BAD_SHAPE, "dk", [](Call& c) { c.args.dk.rows = 4; }},
    {kBackward, SOFTHALF_BAD_SHAPE, "dv", [](Call& c) { c.args.dv.cols = 4; }},
    {kBackward, SOFTHALF_BAD_SHAPE, "dbias", [](Call& c) { c.args.dbias.sequences = 1; }},
    {kBackward, SOFTHALF_BAD_SHAPE, "dbias", [](Call& c) { c.args.bias.dtype = SOFTHALF_NONE; }},
    {kBackward, SOFTHALF_BAD_STRIDE, "dv", [](Call& c) { c.args.dv.head_stride = 8; }},
    {kBackward, SOFTHALF_OVERLAP, "dk", [](Call& c) { c.dk = c.results.dv.data(); }},
};

TEST_AT_EACH_LEVEL(AttentionArguments, EachFaultGetsAStatusAndWritesNothing) {
  const softhalf::Context context;
  ASSERT_TRUE(Ok(Call().Forward(context)));
  ASSERT_TRUE(Ok(Call().Backward(context)));
  for (const Fault& fault : kFaults) {
    SCOPED_TRACE(&fault - kFaults);
    Call call;
    fault.apply(call);
    if (fault.passes & kForward) call.ExpectRefused(call.Forward(context), fault.code, fault.name);
    if (fault.passes & kBackward)
      call.ExpectRefused(call.Backward(context), fault.code, fault.name);
  }
  const Call wide(SOFTHALF_ATTENTION_MAX_WIDTH + 1);
  wide.ExpectRefused(wide.Forward(context), SOFTHALF_UNSUPPORTED, "q");
}

TEST_AT_EACH_LEVEL(AttentionArguments, TheLeastWorkspaceIsNeededAndEnough) {
  const Call call(SOFTHALF_ATTENTION_MAX_WIDTH);
  softhalf_workspace_size size;
  ASSERT_TRUE(Ok(softhalf_attention_backward_workspace(&call.args, 1, &size)));
  ASSERT_GT(size.least, 0U);
  const Buffer workspace(size.least);
  softhalf_context context = softhalf_context_defaults();
  context.workspace = workspace.data();
  context.workspace_bytes = size.least - 1;
  call.ExpectRefused(call.Backward(&context), SOFTHALF_BAD_VALUE, "workspace");
  context.workspace_bytes = size.least;
  EXPECT_TRUE(Ok(call.Backward(&context)));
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
}  // namespace test
