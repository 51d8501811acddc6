// The caller's floating-point mode changes no result, causes no trap, and is left as it was.
#include "softhalf/softhalf.hpp"
#include "support/hostile_fp_mode.h"
#include "support/trials.h"

namespace test::fp_mode_test {
namespace {

TEST_AT_EACH_LEVEL(FpMode, ConversionsKeepSubnormalsUnderFlushToZero) {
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

// The slow path lowers these flags, to watch its own arithmetic.
TEST_AT_EACH_LEVEL(FpMode, TheCallersOverflowAndUnderflowFlagsStayRaised) {
  for (const double value : {1.0, 0x1p-70}) {
    const Tensor x = Tensor::Filled(softhalf_matrix(SOFTHALF_BF16, 20, 20), value), y(x.layout());
    const softhalf_gemm_args args = softhalf_gemm_defaults(x.layout(), x.layout(), y.layout());
    std::feclearexcept(FE_ALL_EXCEPT);
    for (volatile float extreme : {0x1p100f, 0x1p-100f}) extreme = extreme * extreme;
    const int raised = std::fetestexcept(FE_OVERFLOW | FE_UNDERFLOW);
    if (raised == 0) GTEST_SKIP() << "this target has no flags";
    ASSERT_TRUE(Ok(softhalf_gemm(nullptr, &args, x.data(), x.data(), nullptr, y.data())));
    EXPECT_EQ(std::fetestexcept(raised), raised);
  }
}

TEST_AT_EACH_LEVEL(FpMode, EachOperationAndQueryOnGoodAndBadArguments) {
  Property(20, [](Random& random) {
    calls::Settings settings;
    settings.hostile = true;
    for (const calls::Operation& operation : calls::Operations()) {
      if (!Builds(softhalf_level(), operation.file)) continue;
      settings.spoil = random.OneIn(2);
      ASSERT_TRUE(Passed(Try(operation, settings, random)));
    }
  });
}

TEST(FpModeOfThreads, EachOperationOnAPoolOrOnTheCallersHook) {
  const softhalf::Context context = [] {
    const HostileFpMode inherited({FE_DOWNWARD, true, FE_ALL_EXCEPT});
    return softhalf::Context(3);
  }();
  Property(1, [&](Random& random) {
    calls::Settings settings;
    settings.hostile = settings.large = true;
    for (const calls::Operation& operation : calls::Operations()) {
      calls::Outcome outcome;
      for (int i = 0; i < 20 && !(outcome.shared && outcome.compared); ++i) {
        settings.pool = random.OneIn(2) ? PoolOf(context) : nullptr;
        outcome = Try(operation, settings, random);
        ASSERT_TRUE(Passed(outcome));
      }
      EXPECT_TRUE(outcome.shared && outcome.compared) << operation.name;
    }
  });
}

// The bits of all that the entry points without a context make of three numbers. It passes them on
// as they are, with no arithmetic of its own.
std::vector<uint64_t> WithoutContext(const double (&x)[3], const float& single, uint64_t bits) {
  std::vector<uint64_t> results;
  const auto keep = [&](const auto& value) {
    results.push_back(0);
    memcpy(&results.back(), &value, sizeof value);
  };
  double gradient_scale = 0;
  keep(softhalf_gradient_scale(x[0], x[1], x[2], &gradient_scale).code);
  keep(gradient_scale);
  keep(softhalf_bias_correction(x[0], bits >> bits % 64));

  softhalf_loss_scaler scaler = {sizeof scaler, x[0], 0x1p-126, 0x1p127, 1.1, 0.3, 1, 0};
  if (bits % 2 == 0) (bits % 4 == 0 ? scaler.growth_factor : scaler.backoff_factor) = x[1];
  softhalf_scaler_verdict verdict = -1;
  keep(softhalf_loss_scaler_update(&scaler, x[2], &verdict).code);
  keep(verdict);
  keep(scaler.scale);

  const auto a = static_cast<uint16_t>(bits), b = static_cast<uint16_t>(bits >> 16);
  for (const auto narrow : {softhalf_bf16_from_double, softhalf_fp16_from_double})
    keep(narrow(x[0]));
  for (const auto narrow : {softhalf_bf16_from_float, softhalf_fp16_from_float})
    keep(narrow(single));
  for (const auto root : {softhalf_bf16_sqrt, softhalf_fp16_sqrt}) keep(root(a));
  for (const auto fuse : {softhalf_bf16_fma, softhalf_fp16_fma}) keep(fuse(a, b, a));
  for (const auto combine :
       {softhalf_bf16_add, softhalf_bf16_sub, softhalf_bf16_mul, softhalf_bf16_div,
        softhalf_fp16_add, softhalf_fp16_sub, softhalf_fp16_mul, softhalf_fp16_div}) {
    keep(combine(a, b));
  }
#if !defined( \
    __i386__)  // where a float is returned through the x87, which traps on the caller's behalf
  for (const auto widen : {softhalf_bf16_to_float, softhalf_fp16_to_float}) keep(widen(a));
#endif
  return results;
}

TEST(FpModeOfScalars, EachEntryPointWithoutAContext) {
  Property(1000, [](Random& random) {
    const auto any = [&] {
      constexpr double kSignalling = std::numeric_limits<double>::signaling_NaN();
      if (random.OneIn(4)) return random.Pick({0.0, -1.0, oracle::kInf, oracle::kNaN, kSignalling});
      return std::abs(random.OneIn(4) ? random.Spread(-1074, 1023) : random.Spread(-20, 20));
    };
    const double x[] = {any(), any(), any()};
    const auto single = static_cast<float>(random.Spread(-149, 127));
    const uint64_t bits = random.Bits();
    const std::vector<uint64_t> expected = WithoutContext(x, single, bits);
    std::vector<uint64_t> actual;
    bool intact = false;
    {
      const HostileFpMode mode(
          {random.Pick({FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}), random.OneIn(2), FE_ALL_EXCEPT});
      actual = WithoutContext(x, single, bits);
      intact = mode.IsIntact();
    }
    EXPECT_EQ(actual, expected);
    EXPECT_TRUE(intact);
  });
}

}  // namespace
}  // namespace test::fp_mode_test
