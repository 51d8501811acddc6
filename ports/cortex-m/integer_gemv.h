// GEMV for a core without an FPU. A product of two 16-bit values takes one integer multiply, and
// the sum stays unpacked for a whole run, though it is rounded to fp32's 24 bits after each term.
#ifndef SOFTHALF_PORTS_CORTEX_M_INTEGER_GEMV_H_
#define SOFTHALF_PORTS_CORTEX_M_INTEGER_GEMV_H_

namespace softhalf::SOFTHALF_LEVEL {

template <softhalf_dtype kDtype>
class IntegerRun {
 public:
  // Adds a run to `total`. Returns false, with nothing done, if it meets a value that is not usual.
  static SOFTHALF_NOINLINE bool AddTo(const uint16_t* a, size_t a_stride, const uint16_t* b,
                                      size_t b_stride, size_t depth, float& total) {
    IntegerRun sum;
    do {
      const uint32_t x = *a, y = *b;
      Factor left = Decode(x), right = Decode(y);
      if (HWY_LIKELY(IsUsual(left) && IsUsual(right))) {
        sum.Add((x ^ y) >> 15, left, right);
      } else {
        if (!Normalise(left) || !Normalise(right)) return false;
        if (left.significand * right.significand != 0) sum.Add((x ^ y) >> 15, left, right);
      }
      a += a_stride;
      b += b_stride;
    } while (--depth > 0);
    total += sum.Value();
    return true;
  }

 private:
  static constexpr int kFraction = kDtype == SOFTHALF_BF16 ? 7 : 10,
                       kBias = kDtype == SOFTHALF_BF16 ? 127 : 15;
  // Within these exponents, no sum of a run overflows or is subnormal.
  static constexpr int kLeast = kDtype == SOFTHALF_BF16 ? kBias - 48 : 1,
                       kMost = kDtype == SOFTHALF_BF16 ? kBias + 48 : 30;
  static constexpr uint32_t kOne = 1U << kFraction;
  // The sum's leading bit. Five bits below its last one serve the rounding.
  static constexpr int kTop = 28;
  static constexpr int kOfZero = -1000;

  struct Factor {
    int exponent;  // biased
    uint32_t significand;
  };

  static SOFTHALF_INLINE Factor Decode(uint32_t bits) {
    return {static_cast<int>(bits << 17 >> (17 + kFraction)),
            (bits << (32 - kFraction) >> (32 - kFraction)) + kOne};
  }
  static SOFTHALF_INLINE bool IsUsual(Factor x) {
    return static_cast<uint32_t>(x.exponent - kLeast) <= kMost - kLeast;
  }

  // Besides the usual ones, it takes zeros and fp16's subnormals.
  static SOFTHALF_INLINE bool Normalise(Factor& x) {
    if (x.exponent != 0) return IsUsual(x);
    x.significand -= kOne;
    if (x.significand == 0) return true;
    for (x.exponent = 1; x.significand < kOne; --x.exponent) x.significand *= 2;
    return kDtype == SOFTHALF_FP16;
  }

  // What is shifted out sticks in the last bit.
  static SOFTHALF_INLINE uint32_t Shifted(uint32_t x, int distance) {
    if (distance > kTop + 1) return x != 0 ? 1 : 0;
    const uint32_t kept = x >> distance;
    return kept << distance != x ? kept | 1 : kept;
  }

  SOFTHALF_INLINE void Add(uint32_t sign, Factor a, Factor b) {
    uint32_t product = a.significand * b.significand << (kTop - 1 - 2 * kFraction);
    const int exponent = a.exponent + b.exponent;
    if (exponent > exponent_) {
      significand_ = Shifted(significand_, exponent - exponent_);
      exponent_ = exponent;
    } else {
      product = Shifted(product, exponent_ - exponent);
    }
    if (sign == sign_) {
      significand_ += product;
    } else if (significand_ > product) {
      significand_ -= product;
    } else {
      significand_ = product - significand_;
      sign_ = sign;
      if (significand_ == 0) {
        *this = {};
        return;
      }
    }
    if (significand_ >> (kTop + 1) != 0) {
      significand_ = significand_ >> 1 | (significand_ & 1);
      ++exponent_;
    }
    for (; significand_ >> kTop == 0; --exponent_) significand_ *= 2;
    significand_ = (significand_ + 15 + (significand_ << 26 >> 31)) >> 5 << 5;
  }

  // The leading bit adds 1 to the exponent, and a carry from the rounding another.
  SOFTHALF_INLINE float Value() const {
    if (significand_ == 0) return 0;
    return spec_float(sign_ << 31 | ((static_cast<uint32_t>(exponent_ - 2 * kBias + 127) << 23) +
                                     (significand_ >> 5)));
  }

  uint32_t sign_ = 0, significand_ = 0;
  int exponent_ = kOfZero;
};

struct IntegerGemv {
  static constexpr size_t kCols = ScalarGemv::kCols;

  static bool Takes(const GemmOperand& a, const GemmOperand& b, size_t /*rows*/) {
    return a.dtype == b.dtype && a.dtype != SOFTHALF_FP32;
  }

  static void Run(const RowByColumns& job, float* totals) {
    const auto add = job.a.dtype == SOFTHALF_BF16 ? IntegerRun<SOFTHALF_BF16>::AddTo
                                                  : IntegerRun<SOFTHALF_FP16>::AddTo;
    const auto at = [](const GemmOperand& from, size_t line, size_t k) {
      return reinterpret_cast<const uint16_t*>(from.Element(line, k));
    };
    for (size_t j = 0; j < job.cols; ++j) {
      for (size_t k = 0; k < job.depth; k += kRun) {
        if (add(at(job.a, job.row, k), job.a.k_stride, at(job.b, job.col + j, k), job.b.k_stride,
                Min(job.depth - k, kRun), totals[j]))
          continue;
        totals[j] = 0;
        ScalarGemv::Run({job.a, job.b, job.row, job.col + j, 1, job.depth}, totals + j);
        break;
      }
    }
  }
};

struct PortGemmKernels : DefaultGemmKernels {
  using Gemv = IntegerGemv;
};

}  // namespace softhalf::SOFTHALF_LEVEL

#endif  // SOFTHALF_PORTS_CORTEX_M_INTEGER_GEMV_H_
