#include "timings.h"

#include <stdio.h>

#include "cpu_features.h"

namespace check {
namespace {

// Repeats `call` for a tenth of a second, and prints millions of `work` a second.
template <class Call>
void Time(const Stopwatch& stopwatch, const char* name, size_t size, const char* unit, size_t work,
          const Call& call) {
  if (call().code != SOFTHALF_OK) return;  // a device compiles its kernel now
  const double start = stopwatch.seconds(stopwatch.state);
  double done = 0;
  double seconds = 0;
  for (size_t repeats = 1; seconds < 0.1; repeats *= 2) {
    for (size_t i = 0; i < repeats; ++i) {
      if (call().code != SOFTHALF_OK) return;
    }
    done += static_cast<double>(repeats) * static_cast<double>(work);
    seconds = stopwatch.seconds(stopwatch.state) - start;
  }
  const auto hundredths = static_cast<unsigned long>(done / seconds / 1e4);
  printf("  %-10s %6lu  %7lu.%02lu M%s/s\n", name, static_cast<unsigned long>(size),
         hundredths / 100, hundredths % 100, unit);
}

void TimeFormat(Trial& trial, softhalf_dtype dtype, size_t side, const Stopwatch& stopwatch) {
  const softhalf_context* context = trial.context();
  const size_t count = side * side;
  const softhalf_layout square = softhalf_matrix(dtype, side, side);
  const Tensor a = trial.Random(square), b = trial.Random(square), c = trial.Zeros(square);
  const softhalf_gemm_args gemm =
      softhalf_gemm_defaults(square, softhalf_transposed(square), square);
  Time(stopwatch, "gemm", side, "FLOP", 2 * count * side,
       [&] { return OPERATION(gemm)(context, &gemm, a.data, b.data, nullptr, c.data); });
  const softhalf_gemm_args gemv =
      softhalf_gemm_defaults(Flat(dtype, side), gemm.b, Flat(dtype, side));
  Time(stopwatch, "one row", side, "FLOP", 2 * count,
       [&] { return OPERATION(gemm)(context, &gemv, a.data, b.data, nullptr, c.data); });
  const softhalf_softmax_args softmax = softhalf_softmax_defaults(square);
  Time(stopwatch, "softmax", side, " values", count,
       [&] { return OPERATION(softmax)(context, &softmax, a.data, nullptr, c.data); });
  const Tensor moment = trial.Zeros(Flat(SOFTHALF_BF16, count));
  memset(c.data, 0, 2 * count);
  const softhalf_optimizer_args adamw = softhalf_optimizer_defaults(SOFTHALF_ADAMW, dtype, count);
  Time(stopwatch, "adamw", count, " weights", count, [&] {
    return OPERATION(optimizer_step)(context, &adamw, a.data, b.data, moment.data, c.data, nullptr);
  });
}

}  // namespace

void PrintTimings(Trial& trial, size_t side, const char* where, const Stopwatch& stopwatch) {
  for (const softhalf_dtype dtype : kFloats) {
    if (dtype == SOFTHALF_FP32 || !trial.Reserve(TimingBytes(side))) return;
    printf("%s on %s, by size:\n", dtype == SOFTHALF_BF16 ? "bf16" : "fp16", where);
    TimeFormat(trial, dtype, side, stopwatch);
  }
}

void PrintLevelTimings(Trial& trial, size_t side, const Stopwatch& stopwatch) {
  if (softhalf_level_name(1) == nullptr || !trial.Reserve(TimingBytes(side))) return;
  const softhalf_context* context = trial.context();
  const softhalf_layout square = softhalf_matrix(SOFTHALF_BF16, side, side),
                        row = Flat(SOFTHALF_BF16, side);
  const Tensor a = trial.Random(square), b = trial.Random(square), c = trial.Zeros(square);
  const softhalf_gemm_args gemm =
      softhalf_gemm_defaults(square, softhalf_transposed(square), square);
  softhalf_gemm_args gemv = softhalf_gemm_defaults(row, square, row);
  gemv.flags = SOFTHALF_PACKED_B;
  size_t bytes = 0;
  softhalf_packed_size(&square, &bytes);
  const Tensor packed = trial.Zeros(Flat(SOFTHALF_BOOL, bytes));
  softhalf_pack(context, &square, b.data, packed.data, bytes);
  for (const bool is_gemm : {true, false}) {
    printf(is_gemm ? "bf16 gemm at each level:\n" : "bf16 one row, packed, at each level:\n");
    for (size_t i = 0; softhalf_level_name(i) != nullptr; ++i) {
      if (!UseLevel(softhalf_level_name(i))) continue;
      Time(stopwatch, softhalf_level(), side, "FLOP", 2 * side * side * (is_gemm ? side : 1), [&] {
        return softhalf_gemm(context, is_gemm ? &gemm : &gemv, a.data,
                             is_gemm ? b.data : packed.data, nullptr, c.data);
      });
    }
  }
  softhalf_cap_level(nullptr);
}

}  // namespace check
