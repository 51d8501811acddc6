// A bad call gives a status, a text that starts with the argument's name, and writes nothing.
#include "support/harness.h"

namespace test {
namespace {

constexpr softhalf_dtype kBf16 = SOFTHALF_BF16;
constexpr size_t kHuge = SIZE_MAX / 2 + 2;

class Arguments : public testing::Test {
 protected:
  // Each slot is room for one operand, and holds small finite numbers in every type.
  static constexpr size_t kSlotBytes = 1024;
  char* Slot(size_t index) const { return static_cast<char*>(memory_.data()) + index * kSlotBytes; }

  void SetUp() override { Reset(); }

  // Runs `call` as it is, which must succeed, and then after each change, which must be refused.
  template <class Call>
  struct Refusal {
    softhalf_code code;
    std::string argument;
    std::function<void(Call&)> change;
  };

  template <class Call>
  void ExpectRefusals(const Call& valid, const std::vector<Refusal<Call>>& refusals) {
    ASSERT_TRUE(Ok(valid()));
    for (size_t i = 0; i < refusals.size(); ++i) {
      Reset();
      Call call = valid;
      refusals[i].change(call);
      const Buffer before = memory_;
      const softhalf_status status = call();
      EXPECT_EQ(status.code, refusals[i].code) << "case " << i << ": " << status.message;
      EXPECT_EQ(std::string(status.message).rfind(refusals[i].argument + ": ", 0), 0U)
          << "case " << i << ": " << status.message;
      EXPECT_TRUE(memory_ == before) << "case " << i;
    }
  }

  void Reset() { memset(memory_.data(), 0x3C, memory_.bytes()); }

  Buffer memory_{8 * kSlotBytes};
};

// A case whose change is a statement on the call `c`.
#define REFUSE(code, argument, ...) {SOFTHALF_##code, argument, [&](Call& c) { __VA_ARGS__; }}

TEST_F(Arguments, GemmAndContext) {
  struct Call {
    softhalf_gemm_args args;
    char *a, *b, *bias, *c;
    softhalf_context context = softhalf_context_defaults();
    bool no_args = false;
    softhalf_status operator()() const {
      return softhalf_gemm(&context, no_args ? nullptr : &args, a, b, bias, c);
    }
  } valid = {softhalf_gemm_defaults(softhalf_matrices(kBf16, 2, 3, 4), softhalf_matrix(kBf16, 4, 5),
                                    softhalf_matrices(SOFTHALF_FP32, 2, 3, 5)),
             Slot(0), Slot(1), Slot(2), Slot(3)};
  valid.args.bias = softhalf_matrix(kBf16, 1, 5);
  const std::vector<Refusal<Call>> refusals = {
    REFUSE(NULL_POINTER, "args", c.no_args = true),
    REFUSE(NULL_POINTER, "a", c.a = nullptr),
    REFUSE(NULL_POINTER, "b", c.b = nullptr),
    REFUSE(NULL_POINTER, "bias", c.bias = nullptr),
    REFUSE(NULL_POINTER, "c", c.c = nullptr),
    REFUSE(NULL_POINTER, "workspace", c.context.workspace_bytes = 1),
    REFUSE(BAD_VALUE, "args", c.args.struct_size = 0),
    REFUSE(UNSUPPORTED, "args", c.args.struct_size += 8),
    REFUSE(BAD_VALUE, "context", c.context.struct_size = 0),
    REFUSE(BAD_VALUE, "threads", c.context.threads = 0),
    REFUSE(BAD_VALUE, "flags", c.args.flags = SOFTHALF_NESTEROV),
    REFUSE(BAD_DTYPE, "a", c.args.a.dtype = SOFTHALF_FP64),
    REFUSE(BAD_DTYPE, "b", c.args.b.dtype = -1),
    REFUSE(BAD_DTYPE, "c", c.args.c.dtype = 33),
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

// Whatever the strides, a call whose output shares a byte with an input must be refused.
TEST_F(Arguments, NoTrueOverlapGetsThrough) {
  int accepted = 0;
  Property(20000, [&](Random& random) {
    const size_t batch = random.Between(1, 2), m = random.Between(1, 3), k = random.Between(1, 3),
                 n = random.Between(1, 3);
    const softhalf_layout layouts[] = {EitherMajor(random, kBf16, batch, m, k),
                                       EitherMajor(random, kBf16, batch, m, n)};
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
                     REFUSE(NULL_POINTER, "packed", c.packed = nullptr),
                     REFUSE(BAD_STRIDE, "b", c.layout.row_stride = 4),
                     REFUSE(OVERLAP, "packed", c.packed = c.b),
                 });
}

TEST_F(Arguments, Convert) {
  struct Call {
    softhalf_convert_args args;
    char *source, *destination;
    softhalf_status operator()() const {
      return softhalf_convert(nullptr, &args, source, destination);
    }
  };
  ExpectRefusals(
      Call{softhalf_convert_defaults(kBf16, SOFTHALF_FP32, 9), Slot(0), Slot(1)},
      {
          REFUSE(NULL_POINTER, "source", c.source = nullptr),
          REFUSE(BAD_DTYPE, "destination", c.args.to = SOFTHALF_INT32),
          REFUSE(BAD_VALUE, "rounding", c.args.rounding = 3),
          REFUSE(BAD_VALUE, "rounding", c.args.rounding = SOFTHALF_ROUND_STOCHASTIC),
          REFUSE(TOO_LARGE, "source", c.args.count = kHuge),
          REFUSE(OVERLAP, "destination", c.destination = c.source),
          REFUSE(OVERLAP, "destination", c.args.to = SOFTHALF_FP16, c.destination = c.source + 2),
      });
}

TEST_F(Arguments, Softmax) {
  struct Call {
    softhalf_softmax_args args;
    char *x, *mask, *y;
    softhalf_status operator()() const { return softhalf_softmax(nullptr, &args, x, mask, y); }
  } valid = {softhalf_softmax_defaults(softhalf_matrix(kBf16, 3, 5)), Slot(0), Slot(1), Slot(2)};
  valid.args.mask = softhalf_matrix(kBf16, 3, 5);
  ExpectRefusals(valid, {
                            REFUSE(NULL_POINTER, "mask", c.mask = nullptr),
                            REFUSE(BAD_VALUE, "scale", c.args.scale = NAN),
                            REFUSE(BAD_SHAPE, "y", c.args.y.rows = 2),
                            REFUSE(BAD_SHAPE, "mask", c.args.mask.rows = 2),
                            REFUSE(BAD_SHAPE, "mask", c.args.mask.cols = 1),
                            REFUSE(BAD_STRIDE, "x",
                                   c.args.x = softhalf_transposed(softhalf_matrix(kBf16, 5, 3))),
                            REFUSE(BAD_STRIDE, "y", c.args.y.row_stride = 4),
                            REFUSE(OVERLAP, "y", c.y = c.mask),
                            REFUSE(OVERLAP, "y", c.y = c.x + 2),
                            REFUSE(OVERLAP, "y", c.y = c.x, c.args.y.row_stride = 6),
                            REFUSE(OVERLAP, "y", c.y = c.x, c.args.y.dtype = SOFTHALF_FP32),
                        });
}

TEST_F(Arguments, SoftmaxBackward) {
  struct Call {
    softhalf_softmax_backward_args args;
    char *y, *dy, *dx;
    softhalf_status operator()() const {
      return softhalf_log_softmax_backward(nullptr, &args, y, dy, nullptr, dx);
    }
  };
  ExpectRefusals(Call{softhalf_softmax_backward_defaults(softhalf_matrix(kBf16, 3, 5)), Slot(0),
                      Slot(1), Slot(2)},
                 {
                     REFUSE(NULL_POINTER, "y", c.y = nullptr),
                     REFUSE(BAD_SHAPE, "dy", c.args.dy.cols = 4),
                     REFUSE(BAD_SHAPE, "dx", c.args.dx.batch = 2),
                     REFUSE(OVERLAP, "dx", c.dx = c.dy + 10),
                 });
}

TEST_F(Arguments, CrossEntropy) {
  struct Call {
    softhalf_cross_entropy_args args;
    char *logits, *row_losses, *loss, *gradient;
    int32_t targets[3];
    softhalf_status operator()() const {
      return softhalf_cross_entropy(nullptr, &args, logits, targets,
                                    reinterpret_cast<float*>(row_losses),
                                    reinterpret_cast<float*>(loss), gradient);
    }
  };
  ExpectRefusals(
      Call{softhalf_cross_entropy_defaults(softhalf_matrix(kBf16, 3, 5)),
           Slot(0),
           Slot(1),
           Slot(2),
           Slot(3),
           {4, -100, 0}},
      {
          REFUSE(BAD_VALUE, "targets", c.targets[2] = 5),
          REFUSE(BAD_VALUE, "targets", c.targets[2] = -1),
          REFUSE(BAD_DTYPE, "targets", c.args.target_dtype = kBf16),
          REFUSE(BAD_VALUE, "reduction", c.args.reduction = 2),
          REFUSE(BAD_VALUE, "gradient_scale", c.args.gradient_scale = INFINITY),
          REFUSE(BAD_SHAPE, "gradient", c.args.gradient.cols = 4),
          REFUSE(NULL_POINTER, "row_losses", c.row_losses = nullptr),
          REFUSE(OVERLAP, "row_losses", c.loss = c.row_losses + 8),
          REFUSE(TOO_LARGE, "targets", c.args.logits = softhalf_matrices(kBf16, kHuge, 2, 0)),
      });
}

TEST_F(Arguments, Optimizer) {
  struct Call {
    softhalf_optimizer_args args;
    char *weights, *gradients, *moment1, *moment2;
    softhalf_status operator()() const {
      return softhalf_optimizer_step(nullptr, &args, weights, gradients, moment1, moment2, nullptr);
    }
  };
  ExpectRefusals(
      Call{softhalf_optimizer_defaults(SOFTHALF_ADAMW, kBf16, 9), Slot(0), Slot(1), Slot(2),
           Slot(3)},
      {
          REFUSE(BAD_VALUE, "algorithm", c.args.algorithm = 0),
          REFUSE(BAD_VALUE, "update", c.args.update = 4),
          REFUSE(BAD_VALUE, "update", c.args.update = SOFTHALF_UPDATE_KAHAN,
                 c.args.weight_dtype = SOFTHALF_FP32),
          REFUSE(BAD_VALUE, "step", c.args.step = 0),
          REFUSE(BAD_VALUE, "learning_rate", c.args.learning_rate = -1e-3),
          REFUSE(BAD_VALUE, "learning_rate", c.args.learning_rate = oracle::kNaN),
          REFUSE(BAD_VALUE, "learning_rate", c.args.learning_rate = 1e39),
          REFUSE(BAD_VALUE, "weight_decay", c.args.weight_decay = -0.1),
          REFUSE(BAD_VALUE, "gradient_scale", c.args.gradient_scale = -oracle::kInf),
          REFUSE(BAD_VALUE, "beta1", c.args.beta1 = 1),
          REFUSE(BAD_VALUE, "beta2", c.args.beta2 = -0.5),
          REFUSE(BAD_VALUE, "epsilon", c.args.epsilon = -1e-8),
          REFUSE(BAD_VALUE, "flags", c.args.flags = SOFTHALF_NESTEROV),
          REFUSE(BAD_VALUE, "flags", c.args.algorithm = SOFTHALF_SGD,
                 c.args.flags = SOFTHALF_NESTEROV),
          REFUSE(BAD_VALUE, "momentum", c.args.algorithm = SOFTHALF_SGD, c.args.momentum = 9),
          REFUSE(BAD_VALUE, "dampening", c.args.algorithm = SOFTHALF_SGD, c.args.dampening = -1),
          REFUSE(BAD_DTYPE, "moment1", c.args.moment_dtype = SOFTHALF_FP16),
          REFUSE(NULL_POINTER, "moment2", c.moment2 = nullptr),
          REFUSE(NULL_POINTER, "extra", c.args.update = SOFTHALF_UPDATE_MASTER),
          REFUSE(TOO_LARGE, "weights", c.args.count = kHuge),
          REFUSE(OVERLAP, "weights", c.gradients = c.weights),
          REFUSE(OVERLAP, "moment1", c.moment2 = c.moment1 + 16),
      });
}

TEST_F(Arguments, Scan) {
  struct Call {
    softhalf_dtype dtype;
    char *values, *sum;
    softhalf_status operator()() const {
      return softhalf_sum_squares(nullptr, dtype, 9, values, reinterpret_cast<double*>(sum));
    }
  };
  ExpectRefusals(Call{kBf16, Slot(0), Slot(1)},
                 {
                     REFUSE(BAD_DTYPE, "values", c.dtype = SOFTHALF_BOOL),
                     REFUSE(NULL_POINTER, "values", c.values = nullptr),
                     REFUSE(NULL_POINTER, "sum", c.sum = nullptr),
                     REFUSE(OVERLAP, "sum", c.sum = c.values + 16),
                 });
}

TEST_F(Arguments, LossScaler) {
  struct Call {
    softhalf_loss_scaler scaler;
    char* verdict;
    softhalf_status operator()() const {
      softhalf_loss_scaler copy = scaler;
      return softhalf_loss_scaler_update(&copy, 1,
                                         reinterpret_cast<softhalf_scaler_verdict*>(verdict));
    }
  };
  ExpectRefusals(Call{softhalf_loss_scaler_defaults(), Slot(0)},
                 {
                     REFUSE(BAD_VALUE, "min_scale", c.scaler.min_scale = 0),
                     REFUSE(BAD_VALUE, "max_scale", c.scaler.max_scale = oracle::kInf),
                     REFUSE(BAD_VALUE, "scale", c.scaler.scale = 0.5),
                     REFUSE(BAD_VALUE, "growth_factor", c.scaler.growth_factor = 0.5),
                     REFUSE(BAD_VALUE, "backoff_factor", c.scaler.backoff_factor = 2),
                     REFUSE(BAD_VALUE, "growth_interval", c.scaler.growth_interval = 0),
                     REFUSE(NULL_POINTER, "verdict", c.verdict = nullptr),
                 });
}

}  // namespace
}  // namespace test
