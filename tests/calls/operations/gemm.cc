// Calls of GEMM and packing.
#include "calls/operations/operations.h"

namespace calls {
namespace {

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

}  // namespace

void Gemm(Trial& t, bool activates) {
  auto args = Blank<softhalf_gemm_args>();
  AnyProduct(t, args);
  t.Settle(args);
  const softhalf_function function =
      t.settings.spoil && t.OneIn(8) ? t.choices.Pick({0, -1, 7}) : AnyFunction(t);
  size_t packed_bytes = 0;
  const bool packs = (args.flags & SOFTHALF_PACKED_B) != 0;
  if (packs) softhalf_packed_size(&args.b, &packed_bytes);
  // Padding can make a narrow B too large to be given memory.
  if (!t.settings.spoil && packed_bytes / 4 > kMostElements) packed_bytes = 0;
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
        return activates ? softhalf_gemm_activation(context, t.Pass(args), function, a.actual,
                                                    given_b.actual, bias.actual, c.actual)
                         : softhalf_gemm(context, t.Pass(args), a.actual, given_b.actual,
                                         bias.actual, c.actual);
      },
      [&] {
        reference::Gemm(args, a.expected, b.expected, bias.expected, c.expected,
                        activates ? function : 0);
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

}  // namespace calls
