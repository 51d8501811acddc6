// The pool, and many threads that call at once.
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "softhalf/softhalf.hpp"
#include "support/trials.h"

namespace test::threads_test {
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

// CTest gives this a process of its own, so the threads' first calls also race to detect the CPU.
TEST(ManyThreads, CallEachOperationAtOnceOnSharedAndSeparatePools) {
  Property(1, [](Random& random) {
    constexpr size_t kCallers = 8;
    const softhalf::Context shared(3);
    std::atomic<size_t> ready{0}, sharing{0};
    const auto call = [&](size_t caller, uint64_t seed) {
      const softhalf::Context own(2);
      calls::Choices choices(seed);
      calls::Settings settings;
      settings.pool = PoolOf(caller % 2 == 0 ? shared : own);
      for (++ready; ready < kCallers;) std::this_thread::yield();
      for (size_t i = 0; i < calls::Operations().size(); ++i) {
        settings.large = i % kCallers == caller;
        const calls::Outcome outcome = calls::Try(calls::Operations()[i], settings, choices);
        EXPECT_TRUE(Passed(outcome));
        sharing += outcome.shared ? 1 : 0;
        if (caller == 0) softhalf_cap_level(softhalf_level_name(choices.Below(4)));
      }
    };
    std::thread callers[kCallers];
    for (size_t i = 0; i < kCallers; ++i) callers[i] = std::thread(call, i, random.Bits());
    for (std::thread& caller : callers) caller.join();
    softhalf_cap_level(nullptr);
    EXPECT_GT(sharing, calls::Operations().size() / 2);
  });
}

}  // namespace
}  // namespace test::threads_test
