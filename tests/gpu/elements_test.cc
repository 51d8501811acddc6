// The operations that go by elements, and the scans.
#include "gpu/harness.h"

namespace test {
namespace {

// Sometimes across a multiple of 2^32, where the generator changes its key.
uint64_t AnyFirstIndex(Random& random) {
  return (random.Bits() << 32) - (random.OneIn(2) ? random.Between(0, 200) : random.Bits());
}

TEST(Elements, Convert) {
  Property(150, [](Random& random) {
    const auto dtype = [&] {
      return static_cast<softhalf_dtype>(random.Between(SOFTHALF_BF16, SOFTHALF_FP64));
    };
    const size_t count = random.Between(0, 400);
    Tensor source = Values(random, Flat(dtype(), count)), fresh(Flat(dtype(), count));
    const int reach = random.Pick({0, 27, 155, 1000});
    if (reach > 0) source.Fill([&] { return random.Spread(-reach, reach); });
    Tensor& destination = random.OneIn(8) ? source : fresh;
    softhalf_convert_args args =
        softhalf_convert_defaults(source.dtype(), destination.dtype(), count);
    args.rounding =
        static_cast<softhalf_rounding>(random.Between(0, args.to <= SOFTHALF_FP16 ? 2 : 1));
    args.flags = random.MaybeFlag(SOFTHALF_SATURATE);
    args.seed = random.Bits();
    args.first_index = AnyFirstIndex(random);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(convert, &args), source, destination);
  });
}

TEST(Elements, Arithmetic) {
  Property(60, [](Random& random) {
    const Shape shape = AnyShape(random);
    Tensor a = Values(random, shape), b = Values(random, Broadcast(random, shape));
    Tensor fresh = Values(random, shape);
    Tensor& y = OrInPlace(random, fresh, a);
    const softhalf_binary_args binary = {sizeof binary, 0, a.layout(), y.layout(), b.layout()};
    const softhalf_scale_args scale = {sizeof scale, 0x1.234p-54f, SOFTHALF_FLUSH_TINY, a.layout(),
                                       y.layout()};
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(add, &binary), a, b, y);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(multiply, &binary), a, b, y);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(scale, &scale), a, y);
  });
}

TEST(Elements, Activations) {
  Property(80, [](Random& random) {
    const Shape shape = AnyShape(random);
    const auto function =
        static_cast<softhalf_function>(random.Between(SOFTHALF_RELU, SOFTHALF_TANH));
    Tensor x = Values(random, shape), up = MaybeValues(random, shape), dy = Values(random, shape);
    Tensor fresh = Values(random, shape);
    Tensor fresh_dup = up.dtype() == SOFTHALF_NONE ? Tensor() : Values(random, shape);
    Tensor &y = OrInPlace(random, fresh, x), &dup = OrInPlace(random, fresh_dup, up);
    const softhalf_activation_args forward = {sizeof forward, function,   SOFTHALF_FLUSH_TINY,
                                              x.layout(),     y.layout(), up.layout()};
    const softhalf_activation_backward_args backward = {
        sizeof backward, function,   SOFTHALF_FLUSH_TINY, x.layout(),
        dy.layout(),     y.layout(), up.layout(),         dup.layout()};
    if (random.OneIn(2))
      return ExpectSame(random, SOFTHALF_OK, ON_BOTH(activation, &forward), x, up, y);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(activation_backward, &backward), x, up, dy, y, dup);
  });
}

TEST(Elements, OptimizerSteps) {
  Property(120, [](Random& random) {
    const size_t count = random.Between(0, random.OneIn(12) ? 9000 : 200);
    const auto algorithm = random.Pick({SOFTHALF_ADAMW, SOFTHALF_ADAM, SOFTHALF_SGD});
    softhalf_optimizer_args args = softhalf_optimizer_defaults(algorithm, random.Dtype(), count);
    args.update =
        static_cast<softhalf_update>(random.Between(0, args.weight_dtype == SOFTHALF_FP32 ? 1 : 3));
    args.gradient_dtype = random.Dtype();
    args.moment_dtype = random.OneIn(2) ? SOFTHALF_BF16 : SOFTHALF_FP32;
    args.momentum = random.Pick({0.0, 0.9});
    args.weight_decay = random.Pick({0.0, 0.1});
    args.step = random.Pick<uint64_t>({1, 2, 999});
    args.seed = random.Bits();
    args.tensor = random.Bits();
    args.first_index = AnyFirstIndex(random);
    const bool may_skip = random.OneIn(2);
    if (may_skip) args.flags = SOFTHALF_SKIP_NON_FINITE;
    if (algorithm == SOFTHALF_SGD && args.momentum > 0)
      args.flags |= random.MaybeFlag(SOFTHALF_NESTEROV);

    const auto values = [&](softhalf_dtype dtype) { return Values(random, Flat(dtype, count)); };
    Tensor weights = values(args.weight_dtype), gradients = values(args.gradient_dtype);
    Tensor moment1 = values(args.moment_dtype), moment2(moment1.layout());
    Tensor extra = values(args.update == SOFTHALF_UPDATE_MASTER ? SOFTHALF_FP32 : SOFTHALF_BF16);
    moment2.Fill([&] { return std::abs(random.Spread(-20, 2)); });
    bool is_finite = true;
    for (const double gradient : gradients.Row()) is_finite = is_finite && std::isfinite(gradient);
    ExpectSame(random, may_skip && !is_finite ? SOFTHALF_NON_FINITE : SOFTHALF_OK,
               ON_BOTH(optimizer_step, &args), weights, gradients, moment1, moment2, extra);
  });
}

TEST(Elements, Scans) {
  Property(30, [](Random& random) {
    const size_t count = random.Between(0, random.Pick<size_t>({3, 5000, 40000}));
    const softhalf_dtype dtype = random.Dtype();
    Tensor values = Values(random, Flat(dtype, count));
    // Each adds to what is there.
    Tensor non_finite = Tensor::Filled(Flat(SOFTHALF_INT64, 1), 0xFFFFFFFF);
    Tensor range = Tensor::Filled(Flat(SOFTHALF_INT64, sizeof(softhalf_fp16_range) / 8), 5);
    Tensor sum(SOFTHALF_FP64, {random.Pick({0.0, 1e-70, 0.1, 1e70})});
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(count_non_finite, dtype, count), values, non_finite);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(scan_fp16_range, dtype, count), values, range);
    const int top = dtype == SOFTHALF_FP16 ? 14 : random.Pick({-70, 17, 100});
    values.Fill([&] { return random.Spread(top - 44, top); });
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(scan_fp16_range, dtype, count), values, range);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(sum_squares, dtype, count), values, sum);
  });
}

}  // namespace
}  // namespace test
