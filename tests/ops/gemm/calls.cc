// Describes the calls of this family: see harness/describe.h.
#include "harness/describe.h"
#include "ops/gemm/reference.h"

namespace calls {
namespace {

// At or next to a multiple of the tile, run or block sizes that any level might use.
size_t NearEdge(Trial& t, size_t limit) {
  const auto unit = t.choices.Pick<size_t>({1, 1, 4, 6, 8, 12, 16, 16, 32, 64, 128, 192, 256});
  const size_t size = unit * t.choices.Between(1, limit / unit + 1) + t.choices.Below(3) - 1;
  return size == 0 || size > limit + 1 ? t.choices.Between(1, limit) : size;
}

// Small, one row, few rows, few columns, wide, deep, many matrices, large, and tall.
constexpr struct {
  size_t weight, batch, m, n, k;
} kLimits[] = {{30, 3, 50, 70, 140}, {24, 2, 1, 600, 600},  {12, 1, 26, 300, 600},
               {8, 2, 300, 9, 400},  {3, 1, 8, 10000, 30},  {2, 1, 3, 9, 80000},
               {4, 70, 12, 40, 150}, {3, 1, 200, 420, 560}, {3, 1, 900, 300, 40}};

void SizesOfEachKind(Trial& t, size_t& batch, size_t& m, size_t& n, size_t& k) {
  size_t total = 0;
  for (const auto& limits : kLimits) total += limits.weight;
  const auto* limits = kLimits;
  for (size_t rest = t.choices.Below(total); rest >= limits->weight; ++limits)
    rest -= limits->weight;
  batch = t.choices.Between(1, limits->batch);
  m = limits->m == 1 ? 1 : NearEdge(t, limits->m);
  n = NearEdge(t, limits->n);
  k = NearEdge(t, limits->k);
}

// Few rows or columns, or the largest tiles, which need one for each compute unit.
void SizesForDevice(Trial& t, size_t& batch, size_t& m, size_t& n, size_t& k) {
  const bool is_large = !t.settings.small && t.OneIn(2);
  batch = is_large ? t.settings.compute_units : t.OrOne(2);
  m = is_large ? t.choices.Between(65, 170) : t.choices.Between(1, 4);
  n = is_large ? t.choices.Between(65, 150) : t.choices.Between(1, 70);
  k = t.choices.Between(1, is_large || t.settings.small ? 150 : 1400);
  if (t.OneIn(3)) std::swap(m, n);
}

// Besides any shape at all, those that suit the tiny, direct, across and streamed paths.
void AnyProduct(Trial& t, softhalf_gemm_args& args) {
  enum { kAny, kTiny, kDirect, kAcross, kStreamed };
  const int kind =
      t.settings.compute_units > 0 || t.settings.small ? kAny
      : t.settings.large
          ? t.choices.Pick({kAny, kAny, kStreamed})
          : t.choices.Pick({kAny, kAny, kAny, kAny, kTiny, kDirect, kAcross, kStreamed});
  size_t batch = kind == kAny ? t.Few() : 1;
  size_t m = 0, n = 0, k = 0;
  if (kind == kTiny) {
    for (size_t* size : {&m, &n, &k}) *size = t.choices.Between(1, t.OneIn(2) ? 4 : 16);
  } else if (kind == kDirect) {
    k = t.choices.Between(1, t.OneIn(2) ? 16 : 64);
    for (size_t* size : {&m, &n}) *size = t.choices.Between(1, k <= 16 && t.OneIn(3) ? 200 : 32);
  } else if (kind == kAcross) {
    for (size_t* size : {&m, &n}) *size = t.OrOne(t.choices.Between(1, 7));
    batch = t.OrOne(t.choices.Between(4, 140));
    k = batch == 1 ? t.choices.Between(1000, 9000) : t.choices.Between(1, t.OneIn(4) ? 300 : 20);
  } else if (kind == kStreamed) {
    m = t.choices.Between(9, t.settings.large ? 50 : 20);
    n = 8 * m + t.choices.Below(60);
    k = 2 * m + (t.settings.large ? 5 * kProducts / 2 / m / n : t.choices.Below(120));
    if (t.settings.thorough && t.OneIn(30)) k += NearEdge(t, 60000 / m);
  } else if (t.settings.compute_units > 0) {
    SizesForDevice(t, batch, m, n, k);
  } else if (t.settings.large) {
    size_t* const sizes[] = {&m, &n, &k, &m, &n};
    size_t* const* next = sizes + t.choices.Below(3);
    *next[0] = t.choices.Between(1, t.OneIn(2) ? 8 : 200);
    *next[1] = t.choices.Between(40, 400);
    *next[2] = 5 * kProducts / 2 / (batch * (*next[0] + 4) * *next[1]) + t.choices.Below(9);
  } else if (t.settings.thorough && t.OneIn(2)) {
    SizesOfEachKind(t, batch, m, n, k);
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
  if (kind == kDirect && t.OneIn(2)) t.EitherMajor(args.bias, {1, 1, t.OrOne(n)});
  if (kind == kTiny || kind == kDirect || t.OneIn(4)) return;
  if (t.OneIn(2)) t.EitherMajor(args.bias, {t.OrOne(batch), t.OrOne(m), t.OrOne(n)});
  args.alpha = t.Factor(1);
  args.beta = t.Factor(0);
  args.flags =
      t.Flags(kind == kAny && t.settings.gpu == nullptr ? SOFTHALF_PACKED_B | kFlush : kFlush);
}

template <bool kActivates, class Op>
void Gemm(Trial& t, Op op) {
  auto args = Blank<softhalf_gemm_args>();
  AnyProduct(t, args);
  t.Settle(args);
  const softhalf_function function = t.settings.spoil && t.OneIn(8)
                                         ? t.choices.Pick({0, -1, SOFTHALF_HARDSWISH + 1})
                                         : AnyFunction(t);
  size_t packed_bytes = 0;
  const bool packs = (args.flags & SOFTHALF_PACKED_B) != 0;
  if (packs) softhalf_packed_size(&args.b, &packed_bytes);
  // Padding can make a narrow B too large to be given memory.
  if (!t.settings.spoil && packed_bytes / 4 > kMostElements) packed_bytes = 0;
  if (packs && packed_bytes == 0) args.flags &= ~SOFTHALF_PACKED_B;
  Operand& a = t.Input("a", Of(args.a));
  Operand& b = t.Input("b", Of(args.b));
  Operand& given_b = packed_bytes == 0
                         ? b
                         : t.Input("b", Array(SOFTHALF_FP32, packed_bytes / 4), {Content::kZeros});
  Operand& bias = t.Input("bias", Of(args.bias));
  Operand& c = t.Output("c", Of(args.c));
  b.is_passed = packed_bytes == 0;
  const auto pack = [&] {
    return softhalf_pack(nullptr, &args.b, b.actual, given_b.actual, packed_bytes).code ==
           SOFTHALF_OK;
  };
  if (packed_bytes > 0) t.prepare = pack;
  t.query = Query(t, softhalf_gemm_workspace, args);
  // The function comes before the buffers, if the operation takes one.
  const auto call = [&](auto callee, auto... rest) {
    if constexpr (kActivates) {
      return callee(function, rest...);
    } else {
      return callee(rest...);
    }
  };
  t.Run(
      [&](const softhalf_context* context) {
        return call([&](auto... rest) { return op.function(context, t.Pass(args), rest...); },
                    a.actual, given_b.actual, bias.actual, c.actual);
      },
      [&] {
        call([&](auto... rest) { op.reference(args, rest...); }, a.expected, b.expected,
             bias.expected, c.expected);
      });
}

// The packed form is private, so the reference is a plain call. Gemm shows that the form is right.
template <class Op>
void Pack(Trial& t, Op op) {
  softhalf_layout layout = {};
  Shape shape = t.AnyShape(kElements);
  if (t.settings.large) shape = {shape.batch, shape.rows % 300 + 300, shape.cols % 100 + 250};
  t.EitherMajor(layout, shape);
  t.Settle(layout);
  size_t bytes = 0;
  softhalf_packed_size(&layout, &bytes);
  if (t.settings.spoil && bytes > 0 && t.OneIn(8)) bytes -= 4;
  Operand& b = t.Input("b", Of(layout));
  Operand& packed = t.Output("packed", Array(SOFTHALF_INT32, bytes / 4));
  t.Run(
      [&](const softhalf_context* context) {
        return op.function(context, t.Pass(layout), b.actual, packed.actual, bytes);
      },
      [&] { softhalf_pack(nullptr, &layout, b.expected, packed.expected, bytes); });
}

SOFTHALF_DESCRIBE(gemm, Gemm<false>, 2000);
SOFTHALF_DESCRIBE(gemm_activation, Gemm<true>, 200);
SOFTHALF_DESCRIBE_ON_CPU(pack, Pack, 50);

}  // namespace
}  // namespace calls
