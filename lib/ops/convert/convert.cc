#include "loops/tasks.h"
#include "ops/convert/op.h"
#include "simd/rounding.h"

namespace softhalf::SOFTHALF_LEVEL {
namespace {

// Between the types that fit in vectors.
struct Conversion {
  softhalf_dtype from, to;
  const void* source;
  void* destination;
  size_t count;
};

void ConvertNearest(const Conversion& job) {
  const auto convert = [job](auto from, auto to) SOFTHALF_INLINE_LAMBDA {
    StoreEach<kUnwatched>(to, job.destination, job.count, false,
                          [&](size_t i, size_t lanes)
                              SOFTHALF_INLINE_LAMBDA { return Load(from, job.source, i, lanes); });
  };
  WithDtypes(
      [&](auto from) SOFTHALF_INLINE_LAMBDA {
        WithDtypes([&](auto to) SOFTHALF_INLINE_LAMBDA { convert(from, to); }, job.to);
      },
      job.from);
}

void ConvertWithOptions(const Conversion job, softhalf_rounding rounding, bool saturate,
                        RandomWords& words) {
  RandomWords random = words;
  const auto convert = [&](auto to) SOFTHALF_INLINE_LAMBDA {
    ForEachVector(job.count, [&](size_t i, size_t lanes) SOFTHALF_INLINE_LAMBDA {
      Floats x = Load(job.from, job.source, i, lanes);
      if (saturate) x = Saturate(to, x, SPEC_INFINITY);
      if (rounding == SOFTHALF_ROUND_STOCHASTIC) {
        return StoreStochastically(to, x, RandomForValue(random.Next()), job.destination, i, lanes);
      }
      if (rounding == SOFTHALF_ROUND_TOWARD_ZERO && to != SOFTHALF_FP32) x = RoundTowardZero(to, x);
      Store<kUnwatched>(to, x, job.destination, i, lanes);
    });
  };
  WithDtypes(convert, job.to);
  words = random;
}

void ConvertVectors(const Conversion& job, const softhalf_convert_args& args, RandomWords& random) {
  const bool saturate = (args.flags & SOFTHALF_SATURATE) != 0;
  if (!SOFTHALF_COMPACT && !saturate && args.rounding == SOFTHALF_ROUND_NEAREST) {
    return ConvertNearest(job);
  }
  ConvertWithOptions(job, args.rounding, saturate, random);
}

// On the way to 16 bits an inexact value is rounded to odd, so that the second rounding gives what
// a single one would.
float NarrowFp64(double x, const softhalf_convert_args& args) {
  const auto nearest = static_cast<float>(x);
  const bool to_odd = args.to != SOFTHALF_FP32;
  if (!to_odd && args.rounding == SOFTHALF_ROUND_NEAREST) return nearest;
  const double back = nearest;
  const uint32_t truncated =
      spec_bits(nearest) - (__builtin_fabs(back) > __builtin_fabs(x) ? 1 : 0);
  return spec_float(truncated | (to_odd && back != x ? 1 : 0));
}

double SaturateFp64(double x) {
  if (x > __DBL_MAX__) return __DBL_MAX__;
  return x < -__DBL_MAX__ ? -__DBL_MAX__ : x;
}

void ConvertWithFp64(const Conversion& job, const softhalf_convert_args& args,
                     RandomWords& random) {
  constexpr size_t kChunk = Min(port::kTuning.stack_floats, 256);
  float staged[kChunk];
  const auto* wide_source = static_cast<const double*>(job.source);
  auto* wide_destination = static_cast<double*>(job.destination);
  for (size_t done = 0; done < job.count; done += kChunk) {
    const size_t count = Min(job.count - done, kChunk);
    if (job.to != SOFTHALF_FP64) {
      for (size_t i = 0; i < count; ++i) staged[i] = NarrowFp64(wide_source[done + i], args);
      ConvertVectors({SOFTHALF_FP32, job.to, staged, At(job.to, job.destination, done), count},
                     args, random);
      continue;
    }
    if (job.from != SOFTHALF_FP64)
      Widen(job.from, At(job.from, job.source, done), 1, count, staged);
    for (size_t i = 0; i < count; ++i) {
      const double x = job.from == SOFTHALF_FP64 ? wide_source[done + i] : staged[i];
      wide_destination[done + i] = (args.flags & SOFTHALF_SATURATE) != 0 ? SaturateFp64(x) : x;
    }
  }
}

}  // namespace

template <>
void Compute(const softhalf_context& context, const softhalf_convert_args& args,
             const op::Convert& call) {
  const auto convert = [&](size_t begin, size_t end, RandomWords random) {
    const Conversion job = {
        args.from, args.to,
        static_cast<const char*>(call.source) + begin * softhalf_dtype_size(args.from),
        static_cast<char*>(call.destination) + begin * softhalf_dtype_size(args.to), end - begin};
    if (args.from == SOFTHALF_FP64 || args.to == SOFTHALF_FP64) {
      return ConvertWithFp64(job, args, random);
    }
    ConvertVectors(job, args, random);
  };
  ShareElements(context, args.count, 2 * kElementsPerTask,
                [&](size_t begin, size_t end) { ForEachKey(args, begin, end, convert); });
}

}  // namespace softhalf::SOFTHALF_LEVEL
