// The operations that go by rows.
#include "gpu/harness.h"

namespace test {
namespace {

Tensor AnyMask(Random& random, const Shape& logits) {
  if (random.OneIn(3)) return Tensor();
  const Shape shape = Broadcast(random, logits);
  const bool is_bool = random.OneIn(2);
  Tensor mask(RowMajor(random, is_bool ? SOFTHALF_BOOL : random.Dtype(), shape.batch, shape.rows,
                       logits.cols));
  const size_t odds = random.Between(1, 6);
  mask.Fill([&] {
    if (random.OneIn(odds)) return is_bool ? 0 : -oracle::kInf;
    return is_bool ? 1 : random.Spread(-3, 1);
  });
  return mask;
}

TEST(Rows, Softmax) {
  Property(100, [](Random& random) {
    const Shape shape = AnyShape(random);
    Tensor x = Values(random, shape), mask = AnyMask(random, shape), fresh = Values(random, shape);
    Tensor& y = OrInPlace(random, fresh, x);
    softhalf_softmax_args args = softhalf_softmax_defaults(x.layout());
    args.y = y.layout();
    args.mask = mask.layout();
    args.scale = random.Pick({1.0f, -0.3f, 7.0f, 0.0f});
    args.flags = random.MaybeFlag(SOFTHALF_ZERO_MASKED_ROWS) | SOFTHALF_FLUSH_TINY;
    if (random.OneIn(2))
      return ExpectSame(random, SOFTHALF_OK, ON_BOTH(softmax, &args), x, mask, y);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(log_softmax, &args), x, mask, y);
  });
}

TEST(Rows, SoftmaxBackward) {
  Property(60, [](Random& random) {
    const Shape shape = AnyShape(random);
    Tensor y = Values(random, shape), dy = Values(random, shape), mask = AnyMask(random, shape);
    Tensor fresh = Values(random, shape);
    Tensor& dx = OrInPlace(random, fresh, random.OneIn(2) ? y : dy);
    softhalf_softmax_backward_args args = softhalf_softmax_backward_defaults(y.layout());
    args.dy = dy.layout();
    args.dx = dx.layout();
    args.mask = mask.layout();
    args.scale = -0.3f;
    if (random.OneIn(2))
      return ExpectSame(random, SOFTHALF_OK, ON_BOTH(softmax_backward, &args), y, dy, mask, dx);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(log_softmax_backward, &args), y, dy, mask, dx);
  });
}

// Now and then, puts an index out of range. Returns the code that a call must then give.
softhalf_code MaybeSpoil(Random& random, Tensor& indices, size_t limit, int64_t ignored) {
  if (indices.count() == 0 || !random.OneIn(5)) return SOFTHALF_OK;
  // In 64 bits, the last one has a valid lower half.
  const double bad = random.Pick(
      {-1.0, static_cast<double>(limit), indices.dtype() == SOFTHALF_INT64 ? 0x1p32 : 0x1p30});
  if (bad == static_cast<double>(ignored)) return SOFTHALF_OK;
  indices.Set({0, 0, random.Between(0, indices.count() - 1)}, bad);
  return SOFTHALF_BAD_VALUE;
}

// Sometimes with more rows than a group has items.
Shape IndexedShape(Random& random) {
  return random.OneIn(4) ? Shape{2, random.Between(60, 200), random.Between(1, 5)}
                         : AnyShape(random);
}

TEST(Rows, CrossEntropy) {
  Property(100, [](Random& random) {
    const Shape shape = IndexedShape(random);
    const size_t rows = shape.batch * shape.rows;
    Tensor logits = Values(random, shape), fresh = MaybeValues(random, shape);
    Tensor& gradient = OrInPlace(random, fresh, logits);
    softhalf_cross_entropy_args args = softhalf_cross_entropy_defaults(logits.layout());
    args.ignore_index = random.Pick<int64_t>({-100, 2});
    Tensor targets = Indices(random, rows, shape.cols, args.ignore_index);
    Tensor losses(Flat(SOFTHALF_FP32, rows)), loss(Flat(SOFTHALF_FP32, random.Between(0, 1)));
    args.target_dtype = targets.dtype();
    args.gradient = gradient.layout();
    args.gradient_scale = 100;
    args.reduction = random.OneIn(2) ? SOFTHALF_REDUCE_MEAN : SOFTHALF_REDUCE_SUM;
    const softhalf_code code = MaybeSpoil(random, targets, shape.cols, args.ignore_index);
    ExpectSame(random, code, ON_BOTH(cross_entropy, &args), logits, targets, losses, loss,
               gradient);
  });
}

TEST(Rows, Embedding) {
  Property(100, [](Random& random) {
    const Shape shape = IndexedShape(random);
    const size_t entries = random.Between(0, 12);
    Tensor table = Values(random, Shape{1, entries, shape.cols}), y = Values(random, shape);
    softhalf_embedding_args args = softhalf_embedding_defaults(table.layout(), y.layout());
    args.ignore_index = random.Pick<int64_t>({-100, 2});
    Tensor indices = Indices(random, shape.batch * shape.rows, entries, args.ignore_index);
    args.index_dtype = indices.dtype();
    const softhalf_code code = MaybeSpoil(random, indices, entries, args.ignore_index);
    if (random.OneIn(3))
      return ExpectSame(random, code, ON_BOTH(embedding, &args), table, indices, y);
    args.flags = random.MaybeFlag(SOFTHALF_ACCUMULATE);
    ExpectSame(random, code, ON_BOTH(embedding_backward, &args), y, indices, table);
  });
}

TEST(Rows, Sums) {
  Property(80, [](Random& random) {
    const Shape shape = IndexedShape(random);
    const bool is_across = random.OneIn(2);
    Tensor x = Values(random, shape);
    Tensor y = Values(random, is_across ? Shape{shape.batch, shape.rows, 1}
                                        : Shape{Broadcast(random, shape).batch, 1, shape.cols});
    softhalf_sums_args args = softhalf_sums_defaults(x.layout(), y.layout());
    args.flags = random.MaybeFlag(SOFTHALF_ACCUMULATE);
    if (is_across) return ExpectSame(random, SOFTHALF_OK, ON_BOTH(row_sums, &args), x, y);
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(column_sums, &args), x, y);
  });
}

// Sometimes so large or small that a norm must measure it again.
Tensor NormInput(Random& random, const Shape& shape) {
  Tensor x = Values(random, shape);
  if (x.dtype() == SOFTHALF_FP16 || !random.OneIn(3)) return x;
  const int exponent = random.Pick({-40, 70});
  x.Fill([&] { return random.Spread(exponent - 3, exponent); });
  return x;
}

TEST(Rows, Norms) {
  Property(100, [](Random& random) {
    const Shape shape = AnyShape(random), row = {1, 1, shape.cols};
    Tensor x = NormInput(random, shape), residual = MaybeValues(random, shape);
    Tensor weight = MaybeValues(random, row), bias = MaybeValues(random, row);
    Tensor fresh_y = Values(random, shape);
    Tensor fresh_sum = residual.dtype() == SOFTHALF_NONE ? Tensor() : Values(random, shape);
    Tensor &y = OrInPlace(random, fresh_y, x), &sum = OrInPlace(random, fresh_sum, residual);
    Tensor statistics(Flat(
        SOFTHALF_FP32, random.OneIn(3) ? 0 : SOFTHALF_NORM_STATISTICS * shape.batch * shape.rows));
    const softhalf_norm_args args = {sizeof args,
                                     random.Pick({1e-5f, 0.0f}),
                                     0,
                                     x.layout(),
                                     y.layout(),
                                     weight.layout(),
                                     bias.layout(),
                                     residual.layout(),
                                     sum.layout()};
    if (random.OneIn(2)) {
      return ExpectSame(random, SOFTHALF_OK, ON_BOTH(rms_norm, &args), x, residual, weight, bias,
                        sum, y, statistics);
    }
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(layer_norm, &args), x, residual, weight, bias, sum, y,
               statistics);
  });
}

TEST(Rows, NormsBackward) {
  Property(80, [](Random& random) {
    const Shape shape = AnyShape(random), row = {1, 1, shape.cols};
    const bool is_layer = random.OneIn(2);
    Tensor x = NormInput(random, shape), fresh(x.layout());
    Tensor statistics(Flat(SOFTHALF_FP32, SOFTHALF_NORM_STATISTICS * shape.batch * shape.rows));
    const softhalf_norm_args forward = softhalf_norm_defaults(x.layout());
    ASSERT_TRUE(Ok((is_layer ? softhalf_layer_norm : softhalf_rms_norm)(
        nullptr, &forward, x.data(), nullptr, nullptr, nullptr, nullptr, fresh.data(),
        HostAddress{statistics.data()})));

    Tensor dy = Values(random, shape), dsum = MaybeValues(random, shape);
    Tensor weight = MaybeValues(random, row), dweight = MaybeValues(random, row),
           dbias = MaybeValues(random, row);
    Tensor& dx = OrInPlace(random, fresh, *random.Pick({&x, &dy, &dsum}));
    const softhalf_norm_backward_args args = {
        sizeof args,     random.MaybeFlag(SOFTHALF_ACCUMULATE),
        x.layout(),      dy.layout(),
        dx.layout(),     dsum.layout(),
        weight.layout(), dweight.layout(),
        dbias.layout()};
    if (is_layer) {
      return ExpectSame(random, SOFTHALF_OK, ON_BOTH(layer_norm_backward, &args), x, statistics,
                        weight, dy, dsum, dx, dweight, dbias);
    }
    ExpectSame(random, SOFTHALF_OK, ON_BOTH(rms_norm_backward, &args), x, statistics, weight, dy,
               dsum, dx, dweight, dbias);
  });
}

}  // namespace
}  // namespace test
