#include "support/harness.h"
#include "support/refusals.h"

namespace test::loss_scale_test {
namespace {

softhalf_scaler_verdict Update(softhalf_loss_scaler& scaler, double sum_squares) {
  softhalf_scaler_verdict verdict = -1;
  EXPECT_TRUE(Ok(softhalf_loss_scaler_update(&scaler, sum_squares, &verdict)));
  return verdict;
}

TEST(LossScaler, StopsAtItsFloorAndSaysSo) {
  softhalf_loss_scaler scaler = softhalf_loss_scaler_defaults();
  ASSERT_EQ(scaler.scale, 65536);
  for (int overflow = 1; overflow <= 200; ++overflow) {
    EXPECT_EQ(Update(scaler, overflow % 2 == 0 ? oracle::kInf : oracle::kNaN),
              overflow <= 16 ? SOFTHALF_SCALER_SKIP : SOFTHALF_SCALER_AT_FLOOR);
    EXPECT_EQ(scaler.scale, std::ldexp(1, std::max(16 - overflow, 0)));
  }
}

TEST(LossScaler, StopsAtItsCap) {
  softhalf_loss_scaler scaler = softhalf_loss_scaler_defaults();
  scaler.growth_interval = 1;
  for (int growth = 1; growth <= 200; ++growth) {
    EXPECT_EQ(Update(scaler, 1), SOFTHALF_SCALER_STEP);
    EXPECT_EQ(scaler.scale, std::ldexp(1, std::min(16 + growth, 24)));
  }
}

TEST(LossScaler, GrowsOnlyAfterAnUnbrokenInterval) {
  softhalf_loss_scaler scaler = softhalf_loss_scaler_defaults();
  scaler.growth_interval = 3;
  for (const double sum : {1.0, 1.0, oracle::kInf, 1.0, 1.0}) Update(scaler, sum);
  EXPECT_EQ(scaler.scale, 32768);
  Update(scaler, 0);
  EXPECT_EQ(scaler.scale, 65536);
}

TEST(GradientScale, UnscalesAndClips) {
  const auto scale = [](double max_norm) {
    double result = oracle::kNaN;
    EXPECT_TRUE(Ok(softhalf_gradient_scale(25 * 1024 * 1024, 1024, max_norm, &result)));
    return result * 1024;
  };
  EXPECT_EQ(scale(oracle::kInf), 1);
  EXPECT_EQ(scale(6), 1);
  EXPECT_TRUE(Near(scale(1), 1 / 5.000001, 1e-15));
  double untouched = 3;
  EXPECT_EQ(softhalf_gradient_scale(oracle::kNaN, 1, 1, &untouched).code, SOFTHALF_NON_FINITE);
  EXPECT_EQ(untouched, 3);
}

TEST_F(Arguments, LossScaler) {
  struct Call {
    softhalf_loss_scaler scaler;
    softhalf_scaler_verdict* verdict;
    softhalf_status operator()() { return softhalf_loss_scaler_update(&scaler, 1, verdict); }
  };
  ExpectRefusals(
      Call{softhalf_loss_scaler_defaults(), reinterpret_cast<softhalf_scaler_verdict*>(Slot(0))},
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
}  // namespace test::loss_scale_test
