// The statistics of gradients. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

template <size_t kCount>
void Scans(Trial& trial) {
  for (const softhalf_dtype dtype : kFloats) {
    if (!trial.Reserve(8 * kCount + 128)) return;
    const Tensor any = trial.Noise(Flat(dtype, kCount));
    const Tensor finite = trial.Random(any.layout, -10, dtype == SOFTHALF_BF16 ? 100 : 10);
    const Tensor range = trial.Zeros(Flat(SOFTHALF_INT64, sizeof(softhalf_fp16_range) / 8));
    auto* non_finite = static_cast<uint64_t*>(trial.Zeros(Flat(SOFTHALF_INT64, 1)).data);
    auto* results = static_cast<double*>(trial.Zeros(Flat(SOFTHALF_FP64, 2)).data);
    trial.Expect(OPERATION(scan_fp16_range)(trial.context(), dtype, kCount, any.data,
                                            static_cast<softhalf_fp16_range*>(range.data)));
    trial.Expect(OPERATION(count_non_finite)(trial.context(), dtype, kCount, any.data, non_finite));
    trial.Expect(OPERATION(sum_squares)(trial.context(), dtype, kCount, finite.data, &results[0]));
    trial.Absorb(range);
    trial.Absorb(*non_finite);
    trial.Expect(softhalf_gradient_scale(results[0], 3, 0.5, &results[1]));
    trial.Absorb({Flat(SOFTHALF_FP64, 2), results});
  }
}

}  // namespace

const Case statistics_cases[] = {
    {"scan", Scans<1003>},
    {"scan/blocks", Scans<20011>},
    {nullptr, nullptr},
};

}  // namespace check
