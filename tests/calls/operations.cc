// For each operation: valid arguments, the operands that they describe, and the reference.
#include <cmath>
#include <vector>

#include "calls/trial.h"
#include "reference/reference.h"

namespace calls {
namespace {

// About how much work makes a task.
constexpr size_t kElements = size_t{1} << 15;
constexpr size_t kProducts = size_t{1} << 20;

constexpr softhalf_flags kFlush = SOFTHALF_FLUSH_TINY;

template <class Args>
Args Blank() {
  Args args;
  memset(&args, 0, sizeof args);
  args.struct_size = sizeof args;
  return args;
}

softhalf_function AnyFunction(Trial& t) {
  return static_cast<softhalf_function>(t.choices.Between(SOFTHALF_RELU, SOFTHALF_TANH));
}

int64_t AnyIgnoreIndex(Trial& t) { return t.choices.Pick<int64_t>({-100, -1, 0, 1, INT32_MIN}); }

// For a `function` that takes the arguments, the threads and the size.
template <class Function, class Args>
auto Query(Trial& t, Function function, const Args& args) {
  return [&t, function, &args](size_t threads, softhalf_workspace_size* size) {
    return function(t.Pass(args), threads, size);
  };
}

// For a reference that serves two operations.
template <class Reference>
auto Variant(Reference reference, bool is_second) {
  return [=](const auto& args, auto... buffers) { reference(args, is_second, buffers...); };
}

void Convert(Trial& t) {
  const auto dtype = [&] { return t.OneIn(5) ? SOFTHALF_FP64 : t.Dtype(); };
  auto args = Blank<softhalf_convert_args>();
  args.from = dtype();
  args.to = dtype();
  args.count = t.Count(2 * kElements);
  args.rounding =
      static_cast<softhalf_rounding>(t.choices.Below(softhalf_dtype_size(args.to) == 2 ? 3 : 2));
  args.flags = t.Flags(SOFTHALF_SATURATE);
  for (uint64_t* counter : {&args.seed, &args.step, &args.tensor, &args.first_index})
    *counter = t.Counter();
  t.Settle(args);
  Operand& source = t.Input(Array(args.from, args.count));
  t.Check(softhalf_convert, reference::Convert, args, source,
          t.OutputOver(Array(args.to, args.count), {&source}));
}

// Besides any shape at all, those that suit the tiny path and the streamed one.
void AnyProduct(Trial& t, softhalf_gemm_args& args) {
  enum { kAny, kTiny, kStreamed };
  const int kind = t.settings.large ? t.choices.Pick({kAny, kAny, kStreamed})
                                    : t.choices.Pick({kAny, kAny, kAny, kTiny, kStreamed});
  const size_t batch = kind == kAny ? t.Few() : 1;
  size_t m = 0, n = 0, k = 0;
  if (kind == kTiny) {
    for (size_t* size : {&m, &n, &k}) *size = t.choices.Between(1, t.OneIn(2) ? 4 : 16);
  } else if (kind == kStreamed) {
    m = t.choices.Between(9, t.settings.large ? 50 : 20);
    n = 8 * m + t.choices.Below(60);
    k = 2 * m + (t.settings.large ? 5 * kProducts / 2 / m / n : t.choices.Below(120));
  } else if (t.settings.large) {
    size_t* const sizes[] = {&m, &n, &k, &m, &n};
    size_t* const* next = sizes + t.choices.Below(3);
    *next[0] = t.choices.Between(1, t.OneIn(2) ? 8 : 200);
    *next[1] = t.choices.Between(40, 400);
    *next[2] = 5 * kProducts / 2 / (batch * (*next[0] + 4) * *next[1]) + t.choices.Below(9);
  } else {
    t.Sizes({&m, &n, &k}, 150000 / (batch + 1), 0);
  }
  t.EitherMajor(args.a, {t.OrOne(batch), m, k});
  if (kind == kStreamed) {
    t.Transposed(args.b, {1, k, n});
  } else {
    t.EitherMajor(args.b, {t.OrOne(batch), k, n});
  }
  t.EitherMajor(args.c, {batch, m, n});
  args.alpha = 1;
  if (kind == kTiny || t.OneIn(4)) return;
  if (t.OneIn(2)) t.EitherMajor(args.bias, {t.OrOne(batch), t.OrOne(m), t.OrOne(n)});
  args.alpha = t.Factor(1);
  args.beta = t.Factor(0);
  args.flags = t.Flags(kind == kAny ? SOFTHALF_PACKED_B | kFlush : kFlush);
}

template <bool kActivates>
void Gemm(Trial& t) {
  auto args = Blank<softhalf_gemm_args>();
  AnyProduct(t, args);
  t.Settle(args);
  const softhalf_function function =
      t.settings.spoil && t.OneIn(8) ? t.choices.Pick({0, -1, 7}) : AnyFunction(t);
  size_t packed_bytes = 0;
  const bool packs = (args.flags & SOFTHALF_PACKED_B) != 0;
  if (packs) softhalf_packed_size(&args.b, &packed_bytes);
  if (packs && packed_bytes == 0) args.flags &= ~SOFTHALF_PACKED_B;
  Operand& a = t.Input(Of(args.a));
  Operand& b = t.Input(Of(args.b));
  Operand& given_b =
      packed_bytes == 0 ? b : t.Input(Array(SOFTHALF_FP32, packed_bytes / 4), {Content::kZeros});
  Operand& bias = t.Input(Of(args.bias));
  Operand& c = t.Output(Of(args.c));
  const auto pack = [&] {
    return softhalf_pack(nullptr, &args.b, b.actual, given_b.actual, packed_bytes).code ==
           SOFTHALF_OK;
  };
  const auto query = Query(t, softhalf_gemm_workspace, args);
  if (packed_bytes > 0) t.prepare = pack;
  t.query = query;
  t.may_fuse = args.a.dtype != SOFTHALF_FP32 && args.b.dtype != SOFTHALF_FP32;
  t.Run(
      [&](const softhalf_context* context) {
        return kActivates ? softhalf_gemm_activation(context, t.Pass(args), function, a.actual,
                                                     given_b.actual, bias.actual, c.actual)
                          : softhalf_gemm(context, t.Pass(args), a.actual, given_b.actual,
                                          bias.actual, c.actual);
      },
      [&] {
        reference::Gemm(args, a.expected, b.expected, bias.expected, c.expected,
                        kActivates ? function : 0);
      });
}

// The packed form is private, so the reference is a plain call. Gemm shows that the form is right.
void Pack(Trial& t) {
  softhalf_layout layout = {};
  Shape shape = t.AnyShape(kElements);
  if (t.settings.large) shape = {shape.batch, shape.rows % 300 + 300, shape.cols % 100 + 250};
  t.EitherMajor(layout, shape);
  t.Settle(layout);
  size_t bytes = 0;
  softhalf_packed_size(&layout, &bytes);
  if (t.settings.spoil && bytes > 0 && t.OneIn(8)) bytes -= 4;
  Operand& b = t.Input(Of(layout));
  Operand& packed = t.Output(Array(SOFTHALF_INT32, bytes / 4));
  t.Run(
      [&](const softhalf_context* context) {
        return softhalf_pack(context, t.Pass(layout), b.actual, packed.actual, bytes);
      },
      [&] { softhalf_pack(nullptr, &layout, b.expected, packed.expected, bytes); });
}

// Rows are shared out whole, so a large call needs several.
Shape AnyRows(Trial& t) {
  Shape shape = t.AnyShape(kElements / 2);
  if (t.settings.large && shape.rows < 3) shape = {shape.batch, 3, shape.rows * shape.cols / 2};
  return shape;
}

void AnyMask(Trial& t, softhalf_layout& mask, const Shape& shape) {
  if (t.OneIn(2)) return;
  t.RowMajor(mask, {t.OrOne(shape.batch), t.OrOne(shape.rows), shape.cols},
             t.OneIn(2) ? SOFTHALF_BOOL : t.Dtype());
}

template <bool kLog>
void Softmax(Trial& t) {
  auto args = Blank<softhalf_softmax_args>();
  const Shape shape = AnyRows(t);
  args.scale = t.Factor(1);
  args.flags = t.Flags(SOFTHALF_ZERO_MASKED_ROWS | kFlush);
  t.RowMajor(args.x, shape);
  t.Like(args.y, args.x);
  AnyMask(t, args.mask, shape);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& mask = t.Input(Of(args.mask), {Content::kMask});
  const auto query = Query(t, softhalf_softmax_workspace, args);
  t.query = query;
  t.Check(kLog ? softhalf_log_softmax : softhalf_softmax, Variant(reference::Softmax, kLog), args,
          x, mask, t.OutputOver(Of(args.y), {&x}));
}

template <bool kLog>
void SoftmaxBackward(Trial& t) {
  auto args = Blank<softhalf_softmax_backward_args>();
  const Shape shape = AnyRows(t);
  args.scale = t.Factor(1);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.y, shape);
  t.Like(args.dy, args.y);
  t.Like(args.dx, args.y);
  AnyMask(t, args.mask, shape);
  t.Settle(args);
  Operand& y = t.Input(Of(args.y));
  Operand& dy = t.Input(Of(args.dy));
  Operand& mask = t.Input(Of(args.mask), {Content::kMask});
  t.Check(kLog ? softhalf_log_softmax_backward : softhalf_softmax_backward,
          Variant(reference::SoftmaxBackward, kLog), args, y, dy, mask,
          t.OutputOver(Of(args.dx), {&y, &dy}));
}

void CrossEntropy(Trial& t) {
  auto args = Blank<softhalf_cross_entropy_args>();
  args.target_dtype = t.IndexDtype();
  args.reduction = t.OneIn(2) ? SOFTHALF_REDUCE_SUM : SOFTHALF_REDUCE_MEAN;
  args.gradient_scale = t.Factor(1);
  args.flags = t.Flags(kFlush);
  args.ignore_index = AnyIgnoreIndex(t);
  t.RowMajor(args.logits, AnyRows(t));
  if (!t.OneIn(4)) t.Like(args.gradient, args.logits);
  t.Settle(args);
  const softhalf_layout& shape = args.logits;
  Operand& logits = t.Input(Of(shape));
  Operand& targets = t.Input(Array(args.target_dtype, shape.batch, shape.rows),
                             {Content::kIndices, shape.cols, &args.ignore_index});
  Operand& row_losses = t.Output(Array(SOFTHALF_FP32, shape.batch, shape.rows));
  Operand& loss = t.OrNull(t.Output(Array(SOFTHALF_FP32, 1)));
  const auto query = Query(t, softhalf_cross_entropy_workspace, args);
  t.query = query;
  t.Check(softhalf_cross_entropy, reference::CrossEntropy, args, logits, targets, row_losses, loss,
          t.OutputOver(Of(args.gradient), {&logits}));
}

void OptimizerStep(Trial& t) {
  const auto algorithm = t.choices.Pick({SOFTHALF_ADAMW, SOFTHALF_ADAM, SOFTHALF_SGD});
  const softhalf_dtype dtype = t.Dtype();
  auto args = softhalf_optimizer_defaults(algorithm, dtype, t.Count(kElements / 2));
  args.update = static_cast<softhalf_update>(
      t.OneIn(2) ? 0 : t.choices.Below(dtype == SOFTHALF_FP32 ? 2 : 4));
  args.gradient_dtype = t.Dtype();
  args.moment_dtype = t.OneIn(3) ? SOFTHALF_FP32 : SOFTHALF_BF16;
  for (uint64_t* counter : {&args.step, &args.seed, &args.tensor, &args.first_index})
    *counter = t.Counter();
  if (args.step == 0) args.step = 1;
  for (double* field : {&args.learning_rate, &args.weight_decay, &args.beta1, &args.beta2,
                        &args.epsilon, &args.momentum, &args.dampening}) {
    *field = t.Fraction(*field);
  }
  args.gradient_scale = t.Factor(1);
  const bool may_look_ahead =
      algorithm == SOFTHALF_SGD && args.momentum != 0 && args.dampening == 0;
  args.flags =
      t.Flags(SOFTHALF_SKIP_NON_FINITE | kFlush | (may_look_ahead ? SOFTHALF_NESTEROV : 0));
  t.Settle(args);
  const bool is_adam = args.algorithm != SOFTHALF_SGD,
             is_master = args.update == SOFTHALF_UPDATE_MASTER;
  const bool has_moment1 = is_adam || args.momentum != 0;
  const bool has_extra = is_master || args.update == SOFTHALF_UPDATE_KAHAN;
  Operand& weights = t.Output(Array(args.weight_dtype, args.count));
  Operand& gradients = t.Input(Array(args.gradient_dtype, args.count));
  Operand& moment1 = t.Output(Array(args.moment_dtype, has_moment1 ? args.count : 0));
  Operand& moment2 =
      t.Output(Array(args.moment_dtype, is_adam ? args.count : 0), {Content::kMagnitudes});
  Operand& extra =
      t.Output(Array(is_master ? SOFTHALF_FP32 : SOFTHALF_BF16, has_extra ? args.count : 0));
  t.may_skip = (args.flags & SOFTHALF_SKIP_NON_FINITE) != 0;
  t.Check(softhalf_optimizer_step, reference::OptimizerStep, args, weights, gradients, moment1,
          moment2, extra);
}

// `result_dtype` says how to compare the result, which is made of 8-byte words.
template <class Result>
void Scan(Trial& t,
          softhalf_status (*function)(const softhalf_context*, softhalf_dtype, size_t, const void*,
                                      Result*),
          Result (*reference)(softhalf_dtype, size_t, const void*), softhalf_dtype result_dtype) {
  struct {
    softhalf_dtype dtype;
    size_t count;
  } args = {t.Dtype(), t.Count(4 * kElements)};
  t.Settle(args);
  Operand& values = t.Input(Array(args.dtype, args.count));
  Operand& result = t.Output(Array(result_dtype, sizeof(Result) / 8), {Content::kZeros});
  t.Run(
      [&](const softhalf_context* context) {
        return function(context, args.dtype, args.count, values.actual, result.actual);
      },
      [&] {
        *static_cast<Result*>(result.expected) = reference(args.dtype, args.count, values.expected);
      });
}

void CountNonFinite(Trial& t) {
  const auto count = [](softhalf_dtype dtype, size_t size, const void* values) {
    return reference::Fp16Range(dtype, size, values).non_finite;
  };
  Scan<uint64_t>(t, softhalf_count_non_finite, count, SOFTHALF_INT64);
}

void SumSquares(Trial& t) { Scan(t, softhalf_sum_squares, reference::SumSquares, SOFTHALF_FP64); }

void ScanFp16Range(Trial& t) {
  Scan(t, softhalf_scan_fp16_range, reference::Fp16Range, SOFTHALF_INT64);
}

template <bool kProduct>
void Binary(Trial& t) {
  auto args = Blank<softhalf_binary_args>();
  const Shape shape = t.AnyShape(kElements);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.a, shape);
  t.Like(args.y, args.a);
  if (t.OneIn(2)) {
    t.Like(args.b, args.a);
  } else {
    t.RowMajor(args.b, {t.OrOne(shape.batch), t.OrOne(shape.rows), t.OrOne(shape.cols)});
  }
  t.Settle(args);
  Operand& a = t.Input(Of(args.a));
  Operand& b = t.Input(Of(args.b));
  t.Check(kProduct ? softhalf_multiply : softhalf_add, Variant(reference::Binary, kProduct), args,
          a, b, t.OutputOver(Of(args.y), {&a, &b}));
}

void Scale(Trial& t) {
  auto args = Blank<softhalf_scale_args>();
  args.scale = t.Factor(0.7f);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.y, args.x);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  t.Check(softhalf_scale, reference::Scale, args, x, t.OutputOver(Of(args.y), {&x}));
}

template <bool kColumns>
void Sums(Trial& t) {
  auto args = Blank<softhalf_sums_args>();
  const Shape shape = kColumns ? t.AnyShape(kElements) : AnyRows(t);
  args.flags = t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  t.RowMajor(args.x, shape);
  t.RowMajor(args.y, kColumns ? Shape{t.OrOne(shape.batch), 1, shape.cols}
                              : Shape{shape.batch, shape.rows, 1});
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  t.Check(kColumns ? softhalf_column_sums : softhalf_row_sums,
          kColumns ? reference::ColumnSums : reference::RowSums, args, x, t.Output(Of(args.y)));
}

Elements NormStatistics(const softhalf_layout& x) {
  return Array(SOFTHALF_FP32, x.batch, x.rows, x.cols == 0 ? 0 : SOFTHALF_NORM_STATISTICS);
}

template <bool kLayer>
void Norm(Trial& t) {
  auto args = Blank<softhalf_norm_args>();
  args.epsilon = std::fabs(t.Factor(1e-5f));
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, AnyRows(t));
  t.Like(args.y, args.x);
  for (softhalf_layout* row : {&args.weight, &args.bias}) {
    if (t.OneIn(2)) t.RowMajor(*row, {1, 1, args.x.cols});
  }
  if (t.OneIn(2)) {
    t.Like(args.residual, args.x);
    t.Like(args.sum, args.x);
  }
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& residual = t.Input(Of(args.residual));
  Operand& weight = t.Input(Of(args.weight));
  Operand& bias = t.Input(Of(args.bias));
  Operand& sum = t.OutputOver(Of(args.sum), {&x, &residual});
  Operand& y = t.OutputOver(Of(args.y), {&x, &residual});
  t.Check(kLayer ? softhalf_layer_norm : softhalf_rms_norm, Variant(reference::Norm, kLayer), args,
          x, residual, weight, bias, sum, y, t.OrNull(t.Output(NormStatistics(args.x))));
}

template <bool kLayer>
void NormBackward(Trial& t) {
  auto args = Blank<softhalf_norm_backward_args>();
  args.flags = t.Flags(SOFTHALF_ACCUMULATE | kFlush);
  t.RowMajor(args.x, AnyRows(t));
  t.Like(args.dy, args.x);
  t.Like(args.dx, args.x);
  if (t.OneIn(2)) t.Like(args.dsum, args.x);
  for (softhalf_layout* row : {&args.weight, &args.dweight, &args.dbias}) {
    if (t.OneIn(2)) t.RowMajor(*row, {1, 1, args.x.cols});
  }
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& statistics = t.Input(NormStatistics(args.x));
  Operand& weight = t.Input(Of(args.weight));
  Operand& dy = t.Input(Of(args.dy));
  Operand& dsum = t.Input(Of(args.dsum));
  Operand& dx = t.OutputOver(Of(args.dx), {&x, &dy, &dsum});
  Operand& dweight = t.Output(Of(args.dweight));
  const auto forward = [&] {
    if (!x.IsAffordable() || x.elements.ElementBytes() == 0) return false;
    softhalf_norm_args norm = softhalf_norm_defaults(args.x);
    norm.y = softhalf_matrices(SOFTHALF_FP32, args.x.batch, args.x.rows, args.x.cols);
    std::vector<float> y(x.elements.Count());
    return (kLayer ? softhalf_layer_norm : softhalf_rms_norm)(nullptr, &norm, x.actual, nullptr,
                                                              nullptr, nullptr, nullptr, y.data(),
                                                              statistics.actual)
               .code == SOFTHALF_OK;
  };
  t.prepare = forward;
  t.Check(kLayer ? softhalf_layer_norm_backward : softhalf_rms_norm_backward,
          Variant(reference::NormBackward, kLayer), args, x, statistics, weight, dy, dsum, dx,
          dweight, t.Output(Of(args.dbias)));
}

void Activation(Trial& t) {
  auto args = Blank<softhalf_activation_args>();
  args.function = AnyFunction(t);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.y, args.x);
  if (t.OneIn(2)) t.Like(args.up, args.x);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& up = t.Input(Of(args.up));
  t.Check(softhalf_activation, reference::Activation, args, x, up,
          t.OutputOver(Of(args.y), {&x, &up}));
}

void ActivationBackward(Trial& t) {
  auto args = Blank<softhalf_activation_backward_args>();
  args.function = AnyFunction(t);
  args.flags = t.Flags(kFlush);
  t.RowMajor(args.x, t.AnyShape(kElements));
  t.Like(args.dy, args.x);
  t.Like(args.dx, args.x);
  if (t.OneIn(2)) {
    t.Like(args.up, args.x);
    t.Like(args.dup, args.x);
  }
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& up = t.Input(Of(args.up));
  Operand& dy = t.Input(Of(args.dy));
  Operand& dx = t.OutputOver(Of(args.dx), {&x, &up, &dy});
  t.Check(softhalf_activation_backward, reference::ActivationBackward, args, x, up, dy, dx,
          t.OutputOver(Of(args.dup), {&x, &up, &dy}));
}

void RotaryTable(Trial& t) {
  auto args = Blank<softhalf_rotary_table_args>();
  size_t positions = 0, pairs = 0;
  t.Sizes({&positions, &pairs}, 1000, 0);
  if (t.settings.large) positions = t.choices.Between(600, 900);
  args.base = t.choices.Pick({10000.0, 1.0, 5e5, 0x1p64});
  args.first_position = static_cast<uint32_t>(t.Counter() % (UINT32_MAX - positions));
  t.RowMajor(args.table, {1, positions, 2 * pairs + 2}, SOFTHALF_FP32);
  t.Settle(args);
  Operand& frequencies =
      t.OrNull(t.Input(Array(SOFTHALF_FP64, args.table.cols / 2), {Content::kFractions}));
  t.Check(softhalf_rotary_table, reference::RotaryTable, args, frequencies,
          t.Output(Of(args.table)));
}

template <bool kBackward>
void Rotary(Trial& t) {
  auto args = Blank<softhalf_rotary_args>();
  Shape shape = AnyRows(t);
  const size_t width = 2 * t.choices.Between(1, 40);
  args.pairing = t.OneIn(2) ? SOFTHALF_PAIR_NEIGHBOURS : SOFTHALF_PAIR_HALVES;
  args.position_dtype = t.OneIn(3) ? SOFTHALF_NONE : t.IndexDtype();
  args.flags = t.Flags(kFlush);
  args.first_position = t.choices.Below(4);
  args.head_width = width + (t.OneIn(2) ? 0 : t.choices.Below(20));
  shape.cols = (shape.cols + args.head_width - 1) / args.head_width * args.head_width;
  if (shape.rows > 500) shape.rows = 500;
  t.RowMajor(args.x, shape);
  t.Like(args.y, args.x);
  t.RowMajor(args.table, {1, args.first_position + shape.rows + t.choices.Below(3), width},
             SOFTHALF_FP32);
  t.Settle(args);
  Operand& x = t.Input(Of(args.x));
  Operand& table = t.Input(Of(args.table));
  Operand& positions = t.Input(Array(args.position_dtype, args.x.batch, args.x.rows),
                               {Content::kIndices, args.table.rows - args.first_position});
  t.Check(kBackward ? softhalf_rotary_backward : softhalf_rotary,
          Variant(reference::Rotary, kBackward), args, x, table, positions,
          t.OutputOver(Of(args.y), {&x}));
}

template <bool kBackward>
void Embedding(Trial& t) {
  auto args = Blank<softhalf_embedding_args>();
  args.index_dtype = t.IndexDtype();
  args.flags = t.Flags(kBackward ? SOFTHALF_ACCUMULATE | kFlush : kFlush);
  args.ignore_index = AnyIgnoreIndex(t);
  const Shape shape = t.AnyShape(kElements);
  t.RowMajor(args.y, shape);
  t.RowMajor(args.table, {1, t.choices.Between(t.settings.large ? 2 : 0, shape.cols < 200 ? 40 : 4),
                          shape.cols});
  t.Settle(args);
  Operand& from = t.Input(Of(kBackward ? args.y : args.table));
  Operand& indices = t.Input(Array(args.index_dtype, args.y.batch, args.y.rows),
                             {Content::kIndices, args.table.rows, &args.ignore_index});
  const auto query = Query(t, softhalf_embedding_backward_workspace, args);
  if (kBackward) t.query = query;
  t.Check(kBackward ? softhalf_embedding_backward : softhalf_embedding,
          kBackward ? reference::EmbeddingBackward : reference::Embedding, args, from, indices,
          t.Output(Of(kBackward ? args.table : args.y)));
}

// The fields that both passes have.
template <class Args>
void AnyAttention(Trial& t, Args& args) {
  const size_t sequences = t.OneIn(16) ? t.choices.Below(4) : t.OrOne(2), groups = t.OrOne(2);
  const size_t heads = groups * t.OrOne(t.choices.Between(2, 3));
  size_t m = 0, n = 0, d = 0;
  if (t.settings.large) {
    m = t.choices.Between(3, 70);
    d = t.choices.Between(20, 70);
    n = kProducts / 3 / (sequences * heads * m * d + 1) % 4000 + 1;
  } else {
    t.Sizes({&m, &n, &d}, 12000 / heads, 0);
  }
  d = d == 0 ? 1 : d < SOFTHALF_ATTENTION_MAX_WIDTH ? d : SOFTHALF_ATTENTION_MAX_WIDTH;
  const size_t e = t.settings.large || t.OneIn(2) ? d : t.choices.Between(1, d < 40 ? 40 : d);
  args.scale = t.Factor(0);
  args.flags = t.Flags(SOFTHALF_CAUSAL | kFlush);
  t.Heads(args.q, {sequences, heads, m, d});
  t.Heads(args.k, {sequences, groups, n, d});
  t.Heads(args.v, {sequences, groups, n, e});
  t.Heads(args.y, {sequences, heads, m, e});
  if (t.OneIn(3)) t.Heads(args.bias, {t.OrOne(sequences), t.OrOne(heads), t.OrOne(m), n});
  if (t.OneIn(3))
    t.Heads(args.mask, {t.OrOne(sequences), t.OrOne(heads), t.OrOne(m), n}, SOFTHALF_BOOL);
  t.may_fuse = true;
}

Elements AttentionStatistics(const softhalf_heads& q) {
  return Array(SOFTHALF_FP32, q.sequences, q.heads, q.rows, 2);
}

void Attention(Trial& t) {
  auto args = Blank<softhalf_attention_args>();
  AnyAttention(t, args);
  t.Settle(args);
  Operand& q = t.Input(Of(args.q));
  Operand& k = t.Input(Of(args.k));
  Operand& v = t.Input(Of(args.v));
  Operand& bias = t.Input(Of(args.bias), {Content::kMask});
  Operand& mask = t.Input(Of(args.mask));
  Operand& y = t.Output(Of(args.y));
  const auto query = Query(t, softhalf_attention_workspace, args);
  t.query = query;
  t.Check(softhalf_attention, reference::Attention, args, q, k, v, bias, mask, y,
          t.OrNull(t.Output(AttentionStatistics(args.q))));
}

void AttentionBackward(Trial& t) {
  auto args = Blank<softhalf_attention_backward_args>();
  AnyAttention(t, args);
  const auto like = [&](softhalf_heads& gradient, const softhalf_heads& of) {
    t.Heads(gradient, {of.sequences, of.heads, of.rows, of.cols});
  };
  like(args.dy, args.y);
  like(args.dq, args.q);
  like(args.dk, args.k);
  like(args.dv, args.v);
  if (args.bias.dtype != SOFTHALF_NONE && t.OneIn(2)) like(args.dbias, args.bias);
  t.Settle(args);
  Operand& q = t.Input(Of(args.q));
  Operand& k = t.Input(Of(args.k));
  Operand& v = t.Input(Of(args.v));
  Operand& bias = t.Input(Of(args.bias), {Content::kMask});
  Operand& mask = t.Input(Of(args.mask));
  Operand& y = t.Input(Of(args.y));
  Operand& statistics = t.Input(AttentionStatistics(args.q));
  Operand& dy = t.Input(Of(args.dy));
  Operand& dq = t.Output(Of(args.dq));
  Operand& dk = t.Output(Of(args.dk));
  Operand& dv = t.Output(Of(args.dv));
  const auto forward = [&] {
    const softhalf_attention_args pass = {sizeof pass, args.scale, args.flags, args.q,   args.k,
                                          args.v,      args.y,     args.bias,  args.mask};
    softhalf_workspace_size size = {};
    softhalf_attention_workspace(&pass, 1, &size);
    std::vector<char> workspace(size.least);
    softhalf_context context = softhalf_context_defaults();
    context.workspace = workspace.data();
    context.workspace_bytes = size.least;
    return softhalf_attention(&context, &pass, q.actual, k.actual, v.actual, bias.actual,
                              mask.actual, y.actual, statistics.actual)
               .code == SOFTHALF_OK;
  };
  const auto query = Query(t, softhalf_attention_backward_workspace, args);
  t.prepare = forward;
  t.query = query;
  t.Check(softhalf_attention_backward, reference::AttentionBackward, args, q, k, v, bias, mask, y,
          statistics, dy, dq, dk, dv, t.Output(Of(args.dbias)));
}

}  // namespace

const Operation kOperations[] = {
    {"convert", Convert, false},
    {"gemm", Gemm<false>, true},
    {"gemm_activation", Gemm<true>, true},
    {"pack", Pack, true},
    {"softmax", Softmax<false>, true},
    {"log_softmax", Softmax<true>, true},
    {"softmax_backward", SoftmaxBackward<false>, true},
    {"log_softmax_backward", SoftmaxBackward<true>, true},
    {"cross_entropy", CrossEntropy, true},
    {"optimizer_step", OptimizerStep, false},
    {"count_non_finite", CountNonFinite, false},
    {"sum_squares", SumSquares, false},
    {"scan_fp16_range", ScanFp16Range, false},
    {"add", Binary<false>, true},
    {"multiply", Binary<true>, true},
    {"scale", Scale, true},
    {"row_sums", Sums<false>, true},
    {"column_sums", Sums<true>, true},
    {"rms_norm", Norm<false>, true},
    {"layer_norm", Norm<true>, true},
    {"rms_norm_backward", NormBackward<false>, true},
    {"layer_norm_backward", NormBackward<true>, true},
    {"activation", Activation, true},
    {"activation_backward", ActivationBackward, true},
    {"rotary_table", RotaryTable, true},
    {"rotary", Rotary<false>, true},
    {"rotary_backward", Rotary<true>, true},
    {"embedding", Embedding<false>, true},
    {"embedding_backward", Embedding<true>, true},
    {"attention", Attention, true},
    {"attention_backward", AttentionBackward, true},
};

}  // namespace calls
