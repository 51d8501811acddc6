// Random operands, aligned as a framework would align them.
#ifndef SOFTHALF_BENCH_DATA_H_
#define SOFTHALF_BENCH_DATA_H_

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <memory>

#include "softhalf/softhalf.hpp"

namespace bench {

constexpr softhalf_dtype kHalves[] = {SOFTHALF_BF16, SOFTHALF_FP16};

inline const char* NameOf(softhalf_dtype dtype) {
  if (dtype == SOFTHALF_FP32) return "fp32";
  return dtype == SOFTHALF_BF16 ? "bf16" : "fp16";
}

inline void Require(softhalf_status status) {
  if (status.code == SOFTHALF_OK) return;
  std::fprintf(stderr, "softhalf-bench: %s\n", status.message);
  std::exit(1);
}

inline void Require(softhalf::Status status) {
  Require(softhalf_status{status.code(), status.message()});
}

inline bool Near(double actual, double exact, double bound) {
  return std::abs(actual - exact) <= bound;
}

// Copies share their memory, so a lambda that captures one keeps it alive.
class Array {
 public:
  // Zeros.
  Array(softhalf_dtype dtype, size_t count) : dtype_(dtype) {
    const size_t bytes = (count * softhalf_dtype_size(dtype) + 63) / 64 * 64;
    memory_.reset(std::aligned_alloc(64, bytes), std::free);
    if (memory_ == nullptr) throw std::bad_alloc();
    memset(memory_.get(), 0, bytes);
  }

  // Uniform within `spread` of 0.
  static Array Random(softhalf_dtype dtype, size_t count, float spread = 1) {
    static uint64_t state = 1;
    const Array values(SOFTHALF_FP32, count);
    for (size_t i = 0; i < count; ++i) {
      state = state * 6364136223846793005U + 1442695040888963407U;
      values.floats()[i] = spread * (static_cast<float>(state >> 40) * 0x1p-23f - 1);
    }
    Array array(dtype, count);
    const softhalf_convert_args args = softhalf_convert_defaults(SOFTHALF_FP32, dtype, count);
    Require(softhalf_convert(nullptr, &args, values.data(), array.data()));
    return array;
  }

  softhalf_dtype dtype() const { return dtype_; }
  void* data() const { return memory_.get(); }
  float* floats() const { return static_cast<float*>(data()); }

  // Rounds to nearest.
  void Set(size_t i, float value) const {
    const softhalf_convert_args args = softhalf_convert_defaults(SOFTHALF_FP32, dtype_, 1);
    Require(softhalf_convert(nullptr, &args, &value,
                             static_cast<char*>(data()) + i * softhalf_dtype_size(dtype_)));
  }

  double operator[](size_t i) const {
    if (dtype_ == SOFTHALF_FP32) return floats()[i];
    const uint16_t bits = static_cast<const uint16_t*>(data())[i];
    return dtype_ == SOFTHALF_BF16 ? softhalf_bf16_to_float(bits) : softhalf_fp16_to_float(bits);
  }

 private:
  softhalf_dtype dtype_;
  std::shared_ptr<void> memory_;
};

inline const softhalf::Context& OneThread() {
  static const softhalf::Context context;
  return context;
}

}  // namespace bench

#endif  // SOFTHALF_BENCH_DATA_H_
