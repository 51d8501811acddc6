// The pool, reentrancy, and the caller's floating-point mode.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <cfenv>
#include <thread>

#include "softhalf/softhalf.hpp"
#include "support/harness.h"
#include "support/hostile_fp_mode.h"

namespace test {
namespace {

using softhalf::bf16;
using softhalf::View;

bool MultipliesOnes(const softhalf_context* context, size_t size) {
  const std::vector<bf16> ones(size * size, bf16(1));
  std::vector<bf16> product(size * size, bf16(0));
  const View input(ones.data(), size, size);
  return softhalf::gemm(context, input, input, View(product.data(), size, size)).ok() &&
         product == std::vector<bf16>(size * size, bf16(size));
}

softhalf_context SharingThePoolOf(const softhalf_context* owner) {
  softhalf_context context = *owner;
  context.workspace = nullptr;
  context.workspace_bytes = 0;
  return context;
}

TEST(Pool, RunsEachTaskOnceWhetherAwakeOrAsleep) {
  const softhalf::Context owner(4);
  const softhalf_context* context = owner;
  ASSERT_EQ(context->threads, 4U);
  for (int round = 0; round < 3000; ++round) {
    if (round % 500 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(20));
    int runs[4] = {};
    const size_t count = round % 5;
    context->parallel_for(
        context->pool, count, [](void* job, size_t i) { ++static_cast<int*>(job)[i]; }, runs);
    for (size_t i = 0; i < 4; ++i) ASSERT_EQ(runs[i], i < count ? 1 : 0);
  }
}

TEST(Pool, RunsTasksAtTheSameTime) {
  const softhalf::Context owner(3);
  const softhalf_context* context = owner;
  struct Meeting {
    std::atomic<int> arrived{0}, met{0};
  } meeting;
  const softhalf_task meet = [](void* job, size_t) {
    auto& place = *static_cast<Meeting*>(job);
    ++place.arrived;
    for (int i = 0; i < 60000 && place.arrived < 3; ++i)
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    if (place.arrived == 3) ++place.met;
  };
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  context->parallel_for(context->pool, 3, meet, &meeting);
  EXPECT_EQ(meeting.met, 3);
}

TEST(Pool, ServesManyCallersAtOnce) {
  const softhalf::Context owner(3);
  const softhalf_context shared = SharingThePoolOf(owner);
  std::atomic<int> right{0};
  std::vector<std::thread> callers(4);
  for (std::thread& caller : callers) {
    caller = std::thread([&] {
      for (int i = 0; i < 3; ++i) right += MultipliesOnes(&shared, 150) ? 1 : 0;
    });
  }
  for (std::thread& caller : callers) caller.join();
  EXPECT_EQ(right, 12);
}

TEST(Pool, SurvivesFork) {
  auto context = std::make_unique<softhalf::Context>(3);
  ASSERT_TRUE(MultipliesOnes(*context, 256));
  const pid_t child = fork();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(120);
    const bool right = MultipliesOnes(*context, 256);
    context.reset();
    _exit(right ? 0 : 1);
  }
  int status = -1;
  ASSERT_EQ(waitpid(child, &status, 0), child);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(MultipliesOnes(*context, 256));
}

TEST(Pool, RefusesBadArguments) {
  softhalf_pool* pool = nullptr;
  EXPECT_EQ(softhalf_pool_create(0, &pool).code, SOFTHALF_BAD_VALUE);
  EXPECT_EQ(softhalf_pool_create(SIZE_MAX, &pool).code, SOFTHALF_BAD_VALUE);
  EXPECT_EQ(softhalf_pool_create(2, nullptr).code, SOFTHALF_NULL_POINTER);
  EXPECT_EQ(pool, nullptr);
  EXPECT_EQ(softhalf_pool_attach(pool, nullptr).code, SOFTHALF_NULL_POINTER);
  softhalf_pool_destroy(pool);
}

SOFTHALF_SUITE_AT_EACH_LEVEL(FpMode);

TEST_P(FpMode, ConversionsKeepSubnormalsUnderFlushToZero) {
  const Tensor least = Tensor::FromBits(SOFTHALF_FP16, std::vector<uint32_t>(19, 0x0001));
  const Tensor tiny = Tensor::Filled(Flat(SOFTHALF_FP32, 19), 0x1p-127);
  const Tensor widened(tiny.layout()), narrowed(Flat(SOFTHALF_BF16, 19));
  const softhalf_convert_args widen = softhalf_convert_defaults(SOFTHALF_FP16, SOFTHALF_FP32, 19);
  const softhalf_convert_args narrow = softhalf_convert_defaults(SOFTHALF_FP32, SOFTHALF_BF16, 19);
  {
    const HostileFpMode mode;
    softhalf_convert(nullptr, &widen, least.data(), widened.data());
    softhalf_convert(nullptr, &narrow, tiny.data(), narrowed.data());
  }
  for (size_t i = 0; i < 19; ++i) {
    EXPECT_EQ(widened.Bits(i), 0x33800000U);
    EXPECT_EQ(narrowed.Bits(i), 0x0040U);
  }
}

// Inexact, overflowing, invalid and subnormal arithmetic, through each kind of operation.
struct Workload {
  static constexpr size_t kSize = 200;
  Tensor a{softhalf_matrix(SOFTHALF_FP32, kSize, kSize)};
  Tensor product{a.layout()}, probabilities{a.layout()},
      half{softhalf_matrix(SOFTHALF_FP16, kSize, kSize)};
  Tensor moment1 = Tensor::Filled(a.layout(), 0), moment2 = moment1, weights = moment1;
  Tensor scalars = Tensor::Filled(Flat(SOFTHALF_FP64, 3), 0);
  softhalf_optimizer_args step =
      softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_FP32, kSize* kSize);

  explicit Workload(Random& random) {
    a.Fill([&] { return random.OneIn(500) ? random.Spread(-140, 100) : random.Uniform(-1, 1); });
  }

  // Does no floating-point arithmetic of its own.
  bool Run(const softhalf_context* context) const {
    const softhalf_gemm_args gemm = softhalf_gemm_defaults(a.layout(), a.layout(), a.layout());
    const softhalf_softmax_args softmax = softhalf_softmax_defaults(a.layout());
    const softhalf_convert_args convert =
        softhalf_convert_defaults(SOFTHALF_FP32, SOFTHALF_FP16, a.count());
    auto* results = static_cast<double*>(scalars.data());
    results[0] = softhalf_bias_correction(0.999, 77);
    const softhalf_status statuses[] = {
        softhalf_gemm(context, &gemm, a.data(), a.data(), nullptr, product.data()),
        softhalf_softmax(context, &softmax, product.data(), nullptr, probabilities.data()),
        softhalf_convert(context, &convert, product.data(), half.data()),
        softhalf_optimizer_step(context, &step, weights.data(), a.data(), moment1.data(),
                                moment2.data(), nullptr),
        softhalf_sum_squares(context, SOFTHALF_FP32, a.count(), a.data(), &results[1]),
        softhalf_gradient_scale(results[1], 3, 0.1, &results[2])};
    return std::all_of(std::begin(statuses), std::end(statuses),
                       [](softhalf_status status) { return status.code == SOFTHALF_OK; });
  }
};

TEST_P(FpMode, ChangesNoResultAndIsLeftAsItWas) {
  Property(1, [](Random& random) {
    const Workload expected(random);
    const Workload hostile = expected;  // NOLINT(performance-unnecessary-copy-initialization)
    ASSERT_TRUE(expected.Run(nullptr));
    bool ok = false, intact = false;
    {
      const HostileFpMode mode;
      const softhalf::Context context(3);  // its threads inherit the mode
      ok = hostile.Run(context);
      intact = mode.IsIntact();
    }
    EXPECT_TRUE(ok);
    EXPECT_TRUE(intact);
    for (const auto tensor : {&Workload::product, &Workload::probabilities, &Workload::half,
                              &Workload::weights, &Workload::moment2, &Workload::scalars}) {
      EXPECT_TRUE((hostile.*tensor).SameAs(expected.*tensor));
    }
  });
}

}  // namespace
}  // namespace test
