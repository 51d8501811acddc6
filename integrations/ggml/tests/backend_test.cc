// What test-backend-ops leaves out: the host's controls, bad input, and operands that overlap.
#include <cmath>
#include <filesystem>

#include "graphs.h"

namespace {

class BackendTest : public GraphTest {
 protected:
  template <class Function>
  static Function Find(const char* name) {
    return reinterpret_cast<Function>(ggml_backend_reg_get_proc_address(Registry(), name));
  }

  bool IsInLog(const char* text) const { return log.find(text) != std::string::npos; }
};

ptrdiff_t ThreadsInProcess() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/task"), {});
}

TEST_F(BackendTest, UsesTheHostsThreadCount) {
  const auto set_threads = Find<ggml_backend_set_n_threads_t>("ggml_backend_set_n_threads");
  ggml_tensor* const w = RandomTensor(GGML_TYPE_BF16, {300, 500, 1, 1});
  ggml_tensor* const x = RandomTensor(GGML_TYPE_F32, {300, 70, 1, 1});
  const ptrdiff_t before = ThreadsInProcess();
  std::vector<Floats> results;
  for (const int threads : {0, 1, 3, 5}) {
    set_threads(backend.get(), threads);
    results.push_back(Evaluate(ggml_mul_mat(context, w, x)));
    EXPECT_EQ(results.back(), results.front());
    EXPECT_EQ(ThreadsInProcess() - before, std::max(threads - 1, 0));
  }
}

TEST_F(BackendTest, StopsWhenTheHostAborts) {
  ggml_tensor* const x = Tensor(GGML_TYPE_F32, {1, 1, 1, 1}, {1});
  ggml_tensor* y = x;
  for (int i = 0; i < 5; ++i) y = ggml_scale_inplace(context, y, 2);
  int nodes_left = 3;
  Find<ggml_backend_set_abort_callback_t>("ggml_backend_set_abort_callback")(
      backend.get(), [](void* left) { return (*static_cast<int*>(left))-- == 0; }, &nodes_left);
  EXPECT_EQ(Compute(y), GGML_STATUS_ABORTED);
  EXPECT_EQ(Contents(x), Floats{8});
  EXPECT_EQ(Evaluate(y), Floats{256});
}

TEST_F(BackendTest, FailsOnAnIndexOutOfRange) {
  ggml_tensor* const table = RandomTensor(GGML_TYPE_F16, {8, 4, 1, 1});
  ggml_tensor* const row = RandomTensor(GGML_TYPE_F32, {8, 1, 1, 1});
  for (const int32_t index : {4, -1, -100}) {
    for (ggml_tensor* const node : {ggml_get_rows(context, table, Indices({index})),
                                    ggml_set_rows(context, table, row, Indices({index})),
                                    ggml_mul_mat_id(context, table, row, Indices({index}))}) {
      if (index == -1 && node->op == GGML_OP_MUL_MAT_ID) {  // which stands for no expert
        EXPECT_EQ(Evaluate(node), Floats(4, 0));
        continue;
      }
      log.clear();
      EXPECT_EQ(Compute(ggml_set_name(node, "culprit")), GGML_STATUS_FAILED);
      EXPECT_TRUE(IsInLog("'culprit' failed")) << log;
    }
  }
}

TEST_F(BackendTest, SaysOnceWhatItDeclines) {
  ggml_tensor* const y = ggml_mul_mat(context, RandomTensor(GGML_TYPE_Q4_0, {32, 2, 1, 1}),
                                      RandomTensor(GGML_TYPE_F32, {32, 1, 1, 1}));
  EXPECT_FALSE(ggml_backend_supports_op(backend.get(), y));
  EXPECT_FALSE(ggml_backend_supports_op(backend.get(), y));
  EXPECT_EQ(
      log,
      "softhalf: declined MUL_MAT(q4_0, f32) -> f32: softhalf computes with bf16, f16 and f32 "
      "only\n");
  EXPECT_EQ(Compute(y), GGML_STATUS_FAILED);
}

// A later ggml may give an operation another operand or parameter, and keep its API number.
TEST_F(BackendTest, DeclinesWhatItDoesNotKnow) {
  ggml_tensor* const x = RandomTensor(GGML_TYPE_F32, {8, 1, 1, 1});
  ggml_tensor* const y = ggml_rms_norm(context, x, 0);
  EXPECT_TRUE(ggml_backend_supports_op(backend.get(), y));
  y->op_params[1] = 1;
  EXPECT_FALSE(ggml_backend_supports_op(backend.get(), y));
  y->op_params[1] = 0;
  y->src[1] = x;
  EXPECT_FALSE(ggml_backend_supports_op(backend.get(), y));
}

TEST_F(BackendTest, ReadsOverlappingOperandsBeforeItWrites) {
  ggml_tensor* const x = Tensor(GGML_TYPE_F32, {2, 3, 1, 1}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(Evaluate(ggml_add_inplace(context, x, ggml_view_1d(context, x, 2, 0))),
            (Floats{2, 4, 4, 6, 6, 8}));
  Evaluate(ggml_cpy(context, ggml_view_1d(context, x, 5, 0), ggml_view_1d(context, x, 5, 4)));
  EXPECT_EQ(Contents(x), (Floats{2, 2, 4, 4, 6, 6}));
}

// Shifting a cache turns its keys back.
TEST_F(BackendTest, TurnsByNegativePositions) {
  const std::vector<int32_t> positions = {-1000, -1, 0, 7};
  ggml_tensor* const x = Tensor(GGML_TYPE_F32, {2, 1, 4, 1}, {1, 0, 1, 0, 1, 0, 1, 0});
  const Floats y = Evaluate(ggml_rope_inplace(context, x, Indices(positions), 2, 0));
  for (size_t i = 0; i < positions.size(); ++i) {
    EXPECT_NEAR(y[2 * i], std::cos(positions[i]), 1e-6);
    EXPECT_NEAR(y[2 * i + 1], std::sin(positions[i]), 1e-6);
  }
}

TEST_F(BackendTest, SortsTiesInOrderAndNanLast) {
  ggml_tensor* const x = Tensor(GGML_TYPE_F32, {5, 1, 1, 1}, {NAN, 1, 2, 1, 2});
  ggml_tensor* const order = ggml_argsort(context, x, GGML_SORT_ORDER_DESC);
  ASSERT_EQ(Compute(order), GGML_STATUS_SUCCESS);
  const auto* const indices = static_cast<const int32_t*>(order->data);
  EXPECT_EQ(std::vector(indices, indices + 5), (std::vector{2, 4, 1, 3, 0}));
}

}  // namespace
