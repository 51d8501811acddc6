#include "harness/trial.h"
#include "support/refusals.h"

namespace test::gemm_arguments_test {
namespace {

TEST_F(Arguments, GemmAndContext) {
  struct Call {
    softhalf_gemm_args args;
    char *a, *b, *bias, *c;
    softhalf_context context = softhalf_context_defaults();
    softhalf_status operator()() const { return softhalf_gemm(&context, &args, a, b, bias, c); }
  } valid = {softhalf_gemm_defaults(softhalf_matrices(kBf16, 2, 3, 4), softhalf_matrix(kBf16, 4, 5),
                                    softhalf_matrices(SOFTHALF_FP32, 2, 3, 5)),
             Slot(0), Slot(1), Slot(2), Slot(3)};
  valid.args.bias = softhalf_matrix(kBf16, 1, 5);
  const std::vector<Refusal<Call>> refusals = {
    REFUSE(NULL_POINTER, "workspace", c.context.workspace_bytes = 1),
    REFUSE(BAD_VALUE, "args", c.args.struct_size = 0),
    REFUSE(UNSUPPORTED, "args", c.args.struct_size += 8),
    REFUSE(BAD_VALUE, "context", c.context.struct_size = 0),
    REFUSE(BAD_VALUE, "threads", c.context.threads = 0),
    REFUSE(BAD_VALUE, "flags", c.args.flags = SOFTHALF_NESTEROV),
    REFUSE(BAD_DTYPE, "a", c.args.a.dtype = SOFTHALF_FP64),
    REFUSE(BAD_DTYPE, "bias", c.args.bias = {}),
    REFUSE(BAD_SHAPE, "a", c.args.a.rows = 2),
    REFUSE(BAD_SHAPE, "a", c.args.a.batch = 3),
    REFUSE(BAD_SHAPE, "b", c.args.b.rows = 3),
    REFUSE(BAD_SHAPE, "b", c.args.b.cols = 4),
    REFUSE(BAD_SHAPE, "b", c.args.b.batch = 0),
    REFUSE(BAD_SHAPE, "bias", c.args.bias.cols = 3),
    REFUSE(BAD_STRIDE, "a", c.args.a.row_stride = 3),
    REFUSE(BAD_STRIDE, "b", c.args.b.col_stride = 2),
    REFUSE(BAD_STRIDE, "b", c.args.b.row_stride = 1, c.args.b.col_stride = 3),
    REFUSE(BAD_STRIDE, "c", c.args.c.row_stride = 0),
    REFUSE(TOO_LARGE, "a", c.args.a.row_stride = kHuge),
    REFUSE(TOO_LARGE, "b", c.args.flags = SOFTHALF_PACKED_B, c.args.b.cols = SIZE_MAX),
    REFUSE(MISALIGNED, "a", c.a += 1),
    REFUSE(MISALIGNED, "c", c.c += 2),
    REFUSE(OVERLAP, "c", c.c = c.a),
    REFUSE(OVERLAP, "c", c.b = c.c + c.args.c.batch * 60 - 2),
    REFUSE(OVERLAP, "c", c.bias = c.c - 8),
    REFUSE(OVERLAP, "b", c.context.workspace = c.b + 39, c.context.workspace_bytes = 8),
    REFUSE(OVERLAP, "c", c.context.workspace = c.c + 59, c.context.workspace_bytes = 8),
    REFUSE(OVERLAP, "bias", c.context.workspace = c.bias - 7, c.context.workspace_bytes = 8),
    REFUSE(BAD_VALUE, "b", c.args.flags = SOFTHALF_PACKED_B),
    REFUSE(BAD_SHAPE, "b", const softhalf_layout other = softhalf_matrix(kBf16, 5, 4);
           softhalf_pack(nullptr, &other, Slot(5), c.b, kSlotBytes);
           c.args.flags = SOFTHALF_PACKED_B),
    REFUSE(BAD_VALUE, "b", softhalf_pack(nullptr, &c.args.b, Slot(5), c.b, kSlotBytes); ++c.b[5];
           c.args.flags = SOFTHALF_PACKED_B),
  };
  ExpectRefusals(valid, refusals);
  ExpectRefusals(valid, {
                            REFUSE(BAD_STRIDE, "c", c.args.c.batch_stride = 14),
                            REFUSE(BAD_STRIDE, "c", c.args.c.batch_stride = 0),
                            REFUSE(TOO_LARGE, "a", c.args.a.batch_stride = SIZE_MAX),
                            REFUSE(TOO_LARGE, "c", c.args.c.batch_stride = SIZE_MAX / 8),
                        });
  // A call without a batch meets a shortcut first.
  valid.args.a.batch = valid.args.c.batch = 1;
  Reset();
  ExpectRefusals(valid, refusals);
}

softhalf_layout AnyLayout(Random& random, size_t batch, size_t rows, size_t cols) {
  softhalf_layout layout;
  calls::Trial({}, random).EitherMajor(layout, {batch, rows, cols});
  layout.dtype = kBf16;
  return layout;
}

// Whatever the strides, a call whose output shares a byte with an input must be refused.
TEST_F(Arguments, NoTrueOverlapGetsThrough) {
  int accepted = 0;
  Property(20000, [&](Random& random) {
    const size_t batch = random.Between(1, 2), m = random.Between(1, 3), k = random.Between(1, 3),
                 n = random.Between(1, 3);
    const softhalf_layout layouts[] = {AnyLayout(random, batch, m, k),
                                       AnyLayout(random, batch, m, n)};
    const size_t starts[] = {random.Between(0, 12), random.Between(0, 12)};
    std::vector<int> users(kSlotBytes);
    for (int i = 0; i < 2; ++i) {
      const softhalf_layout& layout = layouts[i];
      for (size_t e = 0; e < batch * m * layout.cols; ++e) {
        users[starts[i] + e / (m * layout.cols) * layout.batch_stride +
              e / layout.cols % m * layout.row_stride + e % layout.cols * layout.col_stride] |=
            1 << i;
      }
    }
    const softhalf_gemm_args args =
        softhalf_gemm_defaults(layouts[0], softhalf_matrix(kBf16, k, n), layouts[1]);
    const softhalf_code code = softhalf_gemm(nullptr, &args, Slot(0) + 2 * starts[0], Slot(4),
                                             nullptr, Slot(0) + 2 * starts[1])
                                   .code;
    if (std::find(users.begin(), users.end(), 3) != users.end()) {
      EXPECT_EQ(code, SOFTHALF_OVERLAP);
    }
    accepted += code == SOFTHALF_OK ? 1 : 0;
  });
  EXPECT_GT(accepted, 0);
}

TEST_AT_EACH_LEVEL(Gemm, WorkspaceIsBoundedAtAnySize) {
  Property(2000, [](Random& random) {
    const auto any_size = [&] {
      return random.Between(1, size_t{1} << random.Between(0, sizeof(size_t) * 3));
    };
    const size_t m = any_size(), n = any_size(), k = any_size(), threads = random.Between(1, 64);
    if (std::max({uint64_t{m} * n, uint64_t{m} * k, uint64_t{n} * k}) > SIZE_MAX / 64) return;
    const softhalf_layout a = AnyLayout(random, 1, m, k);
    const softhalf_layout b = AnyLayout(random, 1, k, n);
    const softhalf_gemm_args args =
        softhalf_gemm_defaults(a, b, softhalf_matrix(SOFTHALF_BF16, m, n));
    softhalf_workspace_size size;
    ASSERT_TRUE(Ok(softhalf_gemm_workspace(&args, threads, &size)));
    EXPECT_EQ(size.least, 0U);
    EXPECT_LE(size.best, threads * SOFTHALF_MAX_WORKSPACE_PER_THREAD);
  });
  static_assert(SOFTHALF_MAX_WORKSPACE_PER_THREAD < 4 << 20);
}

TEST_F(Arguments, Pack) {
  struct Call {
    softhalf_layout layout;
    char *b, *packed;
    size_t bytes;
    softhalf_status operator()() const { return softhalf_pack(nullptr, &layout, b, packed, bytes); }
  };
  ExpectRefusals(Call{softhalf_matrix(kBf16, 4, 5), Slot(0), Slot(1), 64 + 4 * 64},
                 {
                     REFUSE(BAD_VALUE, "packed_bytes", --c.bytes),
                     REFUSE(BAD_STRIDE, "b", c.layout.row_stride = 4),
                     REFUSE(OVERLAP, "packed", c.packed = c.b),
                 });
}

}  // namespace
}  // namespace test::gemm_arguments_test
