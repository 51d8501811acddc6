#include "trial.h"

namespace check {
namespace {

struct Format {
  int exponent_bits, fraction_bits;

  uint64_t Sign() const { return uint64_t{1} << (exponent_bits + fraction_bits); }
  uint64_t FractionMask() const { return (uint64_t{1} << fraction_bits) - 1; }
  bool IsNaN(uint64_t bits) const { return (bits & (Sign() - 1)) > Sign() - 1 - FractionMask(); }
};

bool IsFloat(softhalf_dtype dtype) { return dtype >= SOFTHALF_BF16 && dtype <= SOFTHALF_FP64; }

Format FormatOf(softhalf_dtype dtype) {
  if (dtype == SOFTHALF_BF16) return {8, 7};
  if (dtype == SOFTHALF_FP16) return {5, 10};
  return dtype == SOFTHALF_FP32 ? Format{8, 23} : Format{11, 52};
}

// A range of exponents. The least of a format is that of its subnormals.
struct Zone {
  int low, high;
};

// Values in these are at an end of the format, or their products are. One call keeps to one zone,
// since a mix of them would leave little but Inf and NaN to compare.
Zone ExtremeZone(Format format, uint32_t choice) {
  const int top = (1 << (format.exponent_bits - 1)) - 1, root = top / 2;
  const Zone zones[] = {
      {-top, 2 - top},      {-top, 7 - top}, {-root - 8, -root}, {-root - 3, 1 - root},
      {root - 2, root + 1}, {top - 3, top},  {-top, top}};
  return zones[choice % (sizeof zones / sizeof *zones)];
}

size_t Count(const softhalf_layout& layout) { return layout.batch * layout.rows * layout.cols; }

template <class Word>
uint64_t Exchange(char* at, const uint64_t* replacement) {
  auto word = static_cast<Word>(replacement != nullptr ? *replacement : 0);
  if (replacement != nullptr) memcpy(at, &word, sizeof word);
  memcpy(&word, at, sizeof word);
  return word;
}

// The pattern of element i, after replacing it if asked to.
uint64_t Element(const Tensor& tensor, size_t i, const uint64_t* replacement = nullptr) {
  const size_t size = softhalf_dtype_size(tensor.layout.dtype);
  char* at = static_cast<char*>(tensor.data) + i * size;
  if (size == 1) return Exchange<uint8_t>(at, replacement);
  if (size == 2) return Exchange<uint16_t>(at, replacement);
  return size == 4 ? Exchange<uint32_t>(at, replacement) : Exchange<uint64_t>(at, replacement);
}

}  // namespace

const softhalf_context* Trial::SerialContext() {
  if (context_ == nullptr) return nullptr;
  copy_ = *context_;
  copy_.threads = 1;
  return &copy_;
}

const softhalf_context* Trial::ConfinedContext(size_t least, size_t spare) {
  if (roomy_context() == nullptr) return nullptr;
  copy_ = *roomy_context();
  skipped_ = skipped_ || copy_.workspace_bytes < least;
  if (copy_.workspace_bytes > least + spare) copy_.workspace_bytes = least + spare;
  return &copy_;
}

bool Trial::Reserve(size_t bytes) {
  used_ = 0;
  if (range_ == Range::kWhole) zone_ = Next();
  skipped_ = skipped_ || bytes > bytes_;
  return !skipped_;
}

Tensor Trial::Zeros(const softhalf_layout& layout) {
  const size_t size = softhalf_dtype_size(layout.dtype);
  if (size == 0) return {layout, nullptr};
  const size_t start = (used_ + 7) / 8 * 8 + (size == 2 ? 2 : 0);
  used_ = start + Count(layout) * size;
  if (used_ > bytes_) __builtin_trap();  // the case reserved too little
  memset(memory_ + start, 0, used_ - start);
  return {layout, memory_ + start};
}

uint32_t Trial::Next() {
  random_ = random_ * 1664525 + 1013904223;
  const uint32_t mixed = (random_ ^ (random_ >> 16)) * 0x85EBCA6B;
  return mixed ^ (mixed >> 13);
}

Tensor Trial::Noise(const softhalf_layout& layout) {
  const Tensor tensor = Zeros(layout);
  for (size_t i = 0; tensor.data != nullptr && i < Count(layout); ++i) {
    uint64_t bits = Next();
    bits = bits << 32 | Next();
    Element(tensor, i, &bits);
  }
  return tensor;
}

Tensor Trial::Random(const softhalf_layout& layout, int low, int high) {
  const Tensor tensor = Noise(layout);
  drew_floats_ = drew_floats_ || IsFloat(layout.dtype);
  // Of a tensor's elements, none, a few or all are extreme.
  const uint32_t extremes_in_32 = range_ == Range::kWhole ? Pick<uint32_t>({0, 1, 32, 32}) : 0;
  for (size_t i = 0; tensor.data != nullptr && i < Count(layout); ++i) {
    uint64_t bits = 0;
    if (IsFloat(layout.dtype)) {
      const Format format = FormatOf(layout.dtype);
      const bool is_extreme = extremes_in_32 > 0 && Next() % 32 < extremes_in_32;
      const Zone zone = is_extreme ? ExtremeZone(format, zone_) : Zone{low, high};
      const uint64_t field =
          (1 << (format.exponent_bits - 1)) - 1 + zone.low + Next() % (zone.high - zone.low + 1);
      bits = (Element(tensor, i) & (format.Sign() | format.FractionMask())) |
             field << format.fraction_bits;
    } else {
      // NOLINTNEXTLINE(clang-analyzer-core.DivideZero): `high` is 0 only for floats
      bits = Next() % (layout.dtype == SOFTHALF_BOOL ? 4 : high);
    }
    Element(tensor, i, &bits);
  }
  return tensor;
}

void Trial::Sprinkle(const Tensor& tensor, size_t odds, std::initializer_list<Special> values) {
  for (size_t i = 0; tensor.data != nullptr && i < Count(tensor.layout); ++i) {
    if (!OneIn(odds)) continue;
    const Format format = FormatOf(tensor.layout.dtype);
    const uint64_t infinity = format.Sign() - 1 - format.FractionMask();
    const uint64_t patterns[] = {infinity - 1, infinity, format.Sign() | infinity,
                                 format.Sign() - 1};
    Element(tensor, i, &patterns[static_cast<int>(Pick(values))]);
  }
}

void Trial::Absorb(uint64_t word) {
  digest_ = (digest_ + word + 1) * 0x9E3779B97F4A7C15;
  digest_ ^= digest_ >> 29;
}

void Trial::Absorb(const Tensor& tensor) {
  const softhalf_dtype dtype = tensor.layout.dtype;
  for (size_t i = 0; tensor.data != nullptr && i < Count(tensor.layout); ++i) {
    const uint64_t bits = Element(tensor, i);
    Absorb(IsFloat(dtype) && FormatOf(dtype).IsNaN(bits) ? UINT64_MAX : bits);
  }
}

void Trial::Expect(softhalf_status status) {
  if (status.code != SOFTHALF_OK && error_ == nullptr) error_ = status.message;
}

}  // namespace check
