// What a case of softhalf-check works with: seeded inputs, memory without a heap, and a digest.
#ifndef SOFTHALF_TOOLS_CHECK_TRIAL_H_
#define SOFTHALF_TOOLS_CHECK_TRIAL_H_

#include <initializer_list>

#include "families.h"
#include "operations.h"

namespace check {

constexpr softhalf_dtype kFloats[] = {SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32};

// What the smallest board has: the SOFTHALF_CHECK_BYTES of softhalf-check-microbit.
constexpr size_t kSmallestMemory = 8400;

struct Tensor {
  float* floats() const { return static_cast<float*>(data); }

  softhalf_layout layout;
  void* data;
};

enum class Special { kLargest, kInfinity, kMinusInfinity, kNaN };

// Each case is run with both, and has a digest for each.
enum class Range {
  kOrdinary,  // floats have the exponents that the case asks for
  kWhole,     // many are near the ends of their type, or have products that are
};

// What follows the name of a case, in reports and in digests.inc.
constexpr const char* SuffixOf(Range range) { return range == Range::kWhole ? ":whole-range" : ""; }

// All of it is integer arithmetic, and none depends on byte order.
class Trial {
 public:
  // `context` may be null. `fallback` has a workspace, for the calls that need one.
  Trial(const softhalf_context* context, const softhalf_context* fallback, char* memory,
        size_t bytes, Range range = Range::kOrdinary)
      : context_(context), fallback_(fallback), memory_(memory), bytes_(bytes), range_(range) {}

  const softhalf_context* context() const { return context_; }
  const softhalf_context* roomy_context() const {
    return context_ != nullptr ? context_ : fallback_;
  }
  // These are copies of the context, which last until the next one is made.
  const softhalf_context* SerialContext();
  // Of roomy_context, with at most `spare` bytes of workspace beyond `least`. If it has less than
  // `least`, the case counts as skipped.
  const softhalf_context* ConfinedContext(size_t least, size_t spare);

  // Frees all tensors, and says whether the next ones may take `bytes` in all. If not, the case
  // must return, and counts as skipped.
  bool Reserve(size_t bytes);

  // Dense matrices, of either major order. 16-bit ones start at an address that is 2 mod 4.
  Tensor Zeros(const softhalf_layout& layout);
  // Of either sign, with exponents from `low` to `high`, which must be normal in the type; or any
  // finite values, for Range::kWhole. Booleans are mostly true, and indices are below `high`.
  Tensor Random(const softhalf_layout& layout, int low = -6, int high = 0);
  // Any bit patterns at all.
  Tensor Noise(const softhalf_layout& layout);
  // Replaces one element in `odds`, on average, by one of the values.
  void Sprinkle(const Tensor& tensor, size_t odds, std::initializer_list<Special> values);

  // Seeded choices. Only a braced list evaluates several of them in a fixed order.
  uint32_t Next();
  size_t From1To(size_t most) { return 1 + Next() % most; }
  bool OneIn(size_t odds) { return From1To(odds) == 1; }
  size_t OrOne(size_t size) { return OneIn(2) ? 1 : size; }
  softhalf_flags AnyOf(softhalf_flags flags) { return Next() & flags; }
  softhalf_dtype AnyFloat() { return kFloats[Next() % 3]; }
  template <class T>
  T Pick(std::initializer_list<T> options) {
    return options.begin()[Next() % options.size()];
  }

  // Adds to the digest. All NaNs count as one.
  void Absorb(const Tensor& tensor);
  void Absorb(uint64_t word);
  template <class... Tensors>
  void AbsorbEach(const Tensors&... tensors) {
    (Absorb(tensors), ...);
  }
  void Expect(softhalf_status status);

  Range range() const { return range_; }
  // If not, the range makes no difference to the case.
  bool drew_floats() const { return drew_floats_; }
  uint64_t digest() const { return digest_; }
  const size_t& used_bytes() const { return used_; }
  bool skipped() const { return skipped_; }
  const char* error() const { return error_; }

 private:
  const softhalf_context* context_;
  const softhalf_context* fallback_;
  softhalf_context copy_ = {};
  char* memory_;
  size_t bytes_;
  Range range_;
  size_t used_ = 0;
  uint32_t zone_ = 0;  // where the extreme values lie, until the next Reserve
  bool drew_floats_ = false;
  uint32_t random_ = 1;
  uint64_t digest_ = 0;
  bool skipped_ = false;
  const char* error_ = nullptr;
};

inline softhalf_layout Flat(softhalf_dtype dtype, size_t count) {
  return softhalf_matrix(dtype, 1, count);
}

// The shape of most cases of a layer.
constexpr size_t kRows = 5, kCols = 38;

inline softhalf_layout Rows(softhalf_dtype dtype) { return softhalf_matrix(dtype, kRows, kCols); }

// Runs body(dtype, result dtype): each type alone, and 16 bits into fp32, which hides nothing.
template <class Body>
void ForEachTypePair(Trial& trial, const Body& body) {
  for (size_t i = 0; i < 5 && trial.Reserve(kSmallestMemory); ++i) {
    body(kFloats[i % 3], kFloats[i < 3 ? i : 2]);
  }
}

constexpr bool kCpuOnly = true;

struct Case {
  const char* name;
  void (*run)(Trial&);
  bool is_cpu_only = false;
};

// Each family has a list in cases/<family>.cc, which ends with a null name.
#define SOFTHALF_DECLARE_CASES(family) extern const Case family##_cases[];
#define SOFTHALF_NAME_CASES(family) family##_cases,
SOFTHALF_FOR_EACH_FAMILY(SOFTHALF_DECLARE_CASES)
#ifndef SOFTHALF_CASE_LISTS
#define SOFTHALF_CASE_LISTS SOFTHALF_FOR_EACH_FAMILY(SOFTHALF_NAME_CASES)
#endif
constexpr const Case* kCaseLists[] = {SOFTHALF_CASE_LISTS};

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_TRIAL_H_
