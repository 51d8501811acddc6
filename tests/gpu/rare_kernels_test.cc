// Small calls for the kernels that a few arbitrary ones may miss, so that a simulator sees them
// all.
#include "gpu/harness.h"
#include "machine.h"

namespace {

// Runs call(machine, x, y, z) on the device and on the CPU. They are arrays of floats, which must
// end with the same bits.
template <class Call>
void ExpectTheCpusBits(const Call& call) {
  constexpr size_t kCount = 4608;
  std::vector<float> values(kCount);
  for (size_t i = 0; i < kCount; ++i) values[i] = 0.3f + static_cast<float>(i * 37 % 101) / 64;
  const auto results = [&](softhalf_gpu* gpu) {
    Machine machine(gpu);
    const Tensor all = machine.Zeros(softhalf_matrix(SOFTHALF_FP32, 1, 3 * kCount));
    std::vector<float> thrice;
    for (int i = 0; i < 3; ++i) thrice.insert(thrice.end(), values.begin(), values.end());
    machine.Write(all, thrice);
    call(machine, all, all.columns(kCount, 0), all.columns(2 * kCount, 0));
    return machine.Read<uint32_t>(all);
  };
  EXPECT_TRUE(results(test::Gpu(256)) == results(nullptr));
}

softhalf_tensor Floats(std::initializer_list<size_t> sizes) {
  return softhalf_dense(SOFTHALF_FP32, static_cast<uint32_t>(sizes.size()), sizes.begin());
}

TEST(RareKernels, HaveTheCpusBits) {
  ExpectTheCpusBits([](const Machine& m, const Tensor& x, const Tensor& y, const Tensor& z) {
    softhalf_pointwise_args power = softhalf_pointwise_defaults(SOFTHALF_POW, Floats({9}));
    power.b = power.a;
    RUN_ON(m, pointwise, power, x, x.columns(1, 0), kNone, y);
    RUN_ON(m, convert, softhalf_convert_defaults(SOFTHALF_FP32, SOFTHALF_FP64, 9), x, z);
    RUN_ON(m, convert, softhalf_convert_defaults(SOFTHALF_FP32, SOFTHALF_BF16, 9), x,
           z.columns(32, 0));
    RUN_ON(m, cumulative_sum, softhalf_axis_defaults(Floats({130}), 0), x, x);
  });
  ExpectTheCpusBits([](const Machine& m, const Tensor& x, const Tensor& y, const Tensor& z) {
    const softhalf_window window = softhalf_even_window(1, 0);
    // 520 terms, which are split by runs.
    RUN_ON(m, convolution,
           softhalf_convolution_defaults(Floats({1, 260, 3}), Floats({8, 260, 2}), window), x, y,
           kNone, kNone, z);
    RUN_ON(m, convolution,
           softhalf_convolution_defaults(Floats({1, 2, 3}), Floats({1, 2, 2}), window), x, x, kNone,
           kNone, y);
    RUN_ON(m, pooling, softhalf_pooling_defaults(SOFTHALF_MAX_POOL, Floats({1, 2, 9}), 2, window),
           z, x, kNone);
  });
  ExpectTheCpusBits([](const Machine& m, const Tensor& x, const Tensor& y, const Tensor& z) {
    const softhalf_heads heads = softhalf_heads_stacked(SOFTHALF_FP32, 1, 2, 5, 5);
    softhalf_attention_args forward = softhalf_attention_defaults(heads, heads, heads, heads);
    forward.bias = softhalf_heads_stacked(SOFTHALF_FP32, 1, 1, 5, 5);
    const Tensor statistics = y.columns(64, 0);
    RUN_ON(m, attention, forward, x, x, x, x, kNone, y, statistics);
    softhalf_attention_backward_args backward = softhalf_attention_backward_defaults(&forward);
    backward.dbias = forward.bias;
    RUN_ON(m, attention_backward, backward, x, x, x, x, kNone, y, statistics, x, z,
           z.columns(64, 0), z.columns(128, 0), z.columns(192, 0));
  });
}

}  // namespace
