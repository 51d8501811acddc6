// One call in the making. A description uses it as describe.h says.
#ifndef SOFTHALF_TESTS_HARNESS_TRIAL_H_
#define SOFTHALF_TESTS_HARNESS_TRIAL_H_

#include "harness/calls.h"
#include "harness/operand.h"

namespace calls {

class Memory;

struct Shape {
  size_t batch, rows, cols;
};

struct HeadsShape {
  size_t sequences, heads, rows, cols;
};

using Extents = std::vector<size_t>;

class Trial {
 public:
  using Call = std::function<softhalf_status(const softhalf_context*)>;

  Trial(const Settings& given, Choices& source);

  bool OneIn(size_t odds) { return choices.OneIn(odds); }

  bool MayBeEmpty(size_t odds);
  // A batch or a number of heads: mostly 1.
  size_t Few();
  // Sizes with a product of at most `small`. If the call is to be large, a few times `task`.
  void Sizes(const std::vector<size_t*>& sizes, size_t small, size_t task);
  size_t Count(size_t task);
  Shape AnyShape(size_t task);
  Extents AnyExtents(size_t task, size_t small = 6000);
  // `size`, or 1 to serve all.
  size_t OrOne(size_t size) { return OneIn(2) ? 1 : size; }

  softhalf_dtype Dtype();
  softhalf_dtype IndexDtype() { return OneIn(2) ? SOFTHALF_INT64 : SOFTHALF_INT32; }
  softhalf_flags Flags(softhalf_flags allowed);
  // Finite, and often `usual`.
  float Factor(float usual);
  // From 0 to 1, and often `usual`.
  double Fraction(double usual);
  // A seed, a step or an index: often just below a power of two.
  uint64_t Counter();

  // Each writes a valid layout into the arguments, which must then stay where they are.
  void RowMajor(softhalf_layout& layout, const Shape& shape, softhalf_dtype dtype = SOFTHALF_NONE);
  void EitherMajor(softhalf_layout& layout, const Shape& shape);
  void Transposed(softhalf_layout& layout, const Shape& shape);
  void Heads(softhalf_heads& heads, const HeadsShape& shape, softhalf_dtype dtype = SOFTHALF_NONE);
  // With the shape of `model`, and often its strides, so that the call can work in place.
  void Like(softhalf_layout& layout, const softhalf_layout& model);
  void Tensor(softhalf_tensor& tensor, const Extents& shape, softhalf_dtype dtype = SOFTHALF_NONE);
  void Like(softhalf_tensor& tensor, const softhalf_tensor& model);
  // An input.
  void BroadcastTo(softhalf_tensor& tensor, const softhalf_tensor& model,
                   softhalf_dtype dtype = SOFTHALF_NONE);

  // Stretches a stride, and spoils fields, as the settings ask.
  template <class Args>
  void Settle(Args& args) {
    struct_size_ = StructSizeOf(args, 0);
    flags_ = FlagsOf(args, 0);
    Settle(&args, sizeof args);
  }

  // A layout or heads without a dtype are absent.
  Operand& Input(const char* name, const Elements& elements, const Content& content = {});
  Operand& Output(const char* name, const Elements& elements, const Content& content = {});
  // The output may be any of `inputs` that has its strides.
  Operand& OutputOver(const char* name, const Elements& elements,
                      std::initializer_list<Operand*> inputs);
  Operand& OrNull(Operand& operand);

  // What the call takes in place of `args`: null, if that is how it is spoiled.
  template <class Args>
  const Args* Pass(const Args& args) const {
    return omits_args_ ? nullptr : &args;
  }

  // For a function that takes a context, the arguments and the operands.
  template <class Op, class Args, class... Operands>
  void Check(Op op, const Args& args, Operands&... operands) {
    Run(
        [&](const softhalf_context* context) {
          return op.function(context, Pass(args), operands.actual...);
        },
        [&] { op.reference(args, operands.expected...); });
  }
  void Run(const Call& call, const std::function<void()>& reference);

  const Settings settings;
  Choices& choices;
  Outcome outcome;

  // Optional, and set before Check.
  std::function<softhalf_status(size_t, softhalf_workspace_size*)> query;
  // Writes what an earlier call would have. If it fails, the results are not compared.
  std::function<bool()> prepare;
  bool may_skip = false;       // with SOFTHALF_NON_FINITE
  bool may_want_more = false;  // than SOFTHALF_MAX_WORKSPACE_PER_THREAD

 private:
  struct Stride {
    size_t size, *stride;
    softhalf_dtype dtype;
  };
  class Lender;

  // Null for arguments without such a field.
  template <class Args>
  static auto StructSizeOf(Args& args, int /*preferred*/) -> decltype(&args.struct_size) {
    return &args.struct_size;
  }
  template <class Args>
  static auto FlagsOf(Args& args, int /*preferred*/) -> decltype(&args.flags) {
    return &args.flags;
  }
  static size_t* StructSizeOf(...) { return nullptr; }
  static softhalf_flags* FlagsOf(...) { return nullptr; }

  // `is_comparable` runs the reference, if it has not yet.
  void CallAndJudge(Memory& memory, const Call& call, const std::function<bool()>& is_comparable);
  size_t Size(size_t most);
  size_t Gap();
  size_t Unused();
  void Offer(size_t size, size_t& stride, softhalf_dtype dtype);
  void Settle(void* args, size_t bytes);
  void Stretch();
  void SpoilField(char* args, size_t bytes);
  void SpoilPlace();
  void SpoilIndex();
  void MisplaceOperand();
  void MistakeArguments(softhalf_context& context);
  void Expect(softhalf_code code, const char* name);
  void Fail(const char* fault);

  enum Damage : unsigned { kField = 1, kPlace = 2, kIndex = 4, kContext = 8 };
  const bool flushes_;  // so it is given no subnormals
  unsigned damage_ = 0;
  bool omits_args_ = false;
  size_t* struct_size_ = nullptr;
  softhalf_flags* flags_ = nullptr;
  softhalf_code refusal_ = SOFTHALF_OK;  // what a mistake must give
  const char* blamed_ = nullptr;         // and the name that the message must start with
  Style style_;
  softhalf_dtype usual_dtype_;
  bool mixes_dtypes_, has_channels_last_;
  Stride strides_[48] = {};
  size_t stride_count_ = 0;
  Operand operands_[12] = {};
  size_t operand_count_ = 0;
};

Elements Of(const softhalf_layout& layout);
Elements Of(const softhalf_heads& heads);
Elements Of(const softhalf_tensor& tensor);
// For an operand that need not hold floats, so that int32 is no mistake.
Elements AnyDtypeOf(const softhalf_tensor& tensor);
// Dense, with an element for each line along an axis.
Elements EachLine(softhalf_dtype dtype, softhalf_tensor tensor, size_t axis);
// Dense, with as many elements as the product of the factors.
Elements Array(softhalf_dtype dtype, size_t a, size_t b = 1, size_t c = 1, size_t d = 1);

}  // namespace calls

#endif  // SOFTHALF_TESTS_HARNESS_TRIAL_H_
