// How a Trial draws valid arguments, and how it spoils them.
#include <cfloat>

#include "harness/trial.h"
#include "support/sparse.h"

namespace calls {
namespace {

// Each step of a far stride touches pages of its own.
constexpr size_t kMostFarSteps = 200;

template <class Word>
Word WordAt(const char* bytes) {
  Word word;
  memcpy(&word, bytes, sizeof word);
  return word;
}

template <class Word>
void PutWord(char* bytes, Word word) {
  memcpy(bytes, &word, sizeof word);
}

// As sizes these overflow, and as doubles they are subnormal, infinite or NaN.
uint64_t Huge(Choices& choices) {
  const auto base = choices.Pick<uint64_t>(
      {0, 1ULL << 31, 1ULL << 32, 1ULL << 61, 1ULL << 62, 1ULL << 63, 0x7FFULL << 52, ~0ULL / 3});
  return base + choices.Pick<uint64_t>({0, 1, ~0ULL});
}

bool Flushes(const Settings& settings) { return settings.gpu != nullptr && settings.gpu_flushes; }

}  // namespace

Trial::Trial(const Settings& given, Choices& source)
    : settings(given), choices(source), flushes_(Flushes(given)) {
  if (settings.spoil) {
    damage_ = choices.Pick<unsigned>({kField, kField, kField, kPlace, kPlace, kIndex | kField,
                                      kIndex, kContext, kField | kPlace});
  }
  // Some drivers cannot tell where a buffer ends, so a GPU gets no wrong size.
  if (settings.gpu != nullptr) damage_ &= kIndex;
  style_ = static_cast<Style>(OneIn(2) ? 0 : choices.Below(flushes_ ? 2 : 4));
  usual_dtype_ =
      choices.Pick({SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32});
  mixes_dtypes_ = OneIn(2);
  has_channels_last_ = OneIn(2);
}

bool Trial::MayBeEmpty(size_t odds) {
  return OneIn(odds) && !settings.large && !settings.far && !settings.mistake;
}

size_t Trial::Few() {
  if (MayBeEmpty(16)) return choices.Below(20);
  return OneIn(2) ? choices.Between(2, 4) : 1;
}

size_t Trial::Size(size_t most) {
  if (MayBeEmpty(32)) return 0;
  size_t bits = 0;
  while (most >> (bits + 1) != 0) ++bits;
  const size_t power = size_t{1} << choices.Between(0, bits);
  const size_t size = OneIn(3) ? power + choices.Below(3) - 1 : power + choices.Below(power);
  return size == 0 ? 1 : size < most ? size : most;
}

void Trial::Sizes(const std::vector<size_t*>& sizes, size_t small, size_t task) {
  if (settings.thorough && OneIn(12)) small *= 10;
  if (settings.small && small > 400) small = 400;
  size_t rest = settings.large ? task * choices.Between(9, 14) / 4 : small;
  const size_t first = choices.Below(sizes.size());
  for (size_t i = 0; i < sizes.size(); ++i) {
    const bool fills = settings.large && i + 1 == sizes.size();
    const size_t size = fills ? rest + choices.Below(3) : Size(rest);
    *sizes[(first + i) % sizes.size()] = size;
    if (size > 0) rest = (rest + size - 1) / size;
  }
}

size_t Trial::Count(size_t task) {
  size_t count = 0;
  Sizes({&count}, 10000, task);
  return count;
}

Shape Trial::AnyShape(size_t task) {
  Shape shape = {Few(), 0, 0};
  const size_t matrices = shape.batch == 0 ? 1 : shape.batch;
  Sizes({&shape.rows, &shape.cols}, 6000 / matrices, task / matrices);
  return shape;
}

softhalf_dtype Trial::Dtype() {
  return mixes_dtypes_ ? choices.Pick({SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32}) : usual_dtype_;
}

softhalf_flags Trial::Flags(softhalf_flags allowed) {
  return OneIn(3) ? 0 : static_cast<softhalf_flags>(choices.Below(1 << 14)) & allowed;
}

float Trial::Factor(float usual) {
  if (OneIn(2) || settings.mistake) return usual;
  if (style_ >= Style::kSubnormals && OneIn(3)) {
    return choices.Pick({FLT_MAX, -FLT_MAX, FLT_MIN, 0x1p-149f, 1e30f, -1e-30f});
  }
  return choices.Pick({1.0f, 0.0f, -0.0f, -1.0f, 0.3f, 1.7f, -0.125f});
}

double Trial::Fraction(double usual) {
  if (OneIn(2)) return usual;
  if (style_ >= Style::kSubnormals && OneIn(3)) {
    return choices.Pick({0x1p-1074, 0x1p-140, 1e-30, 0x1.fffffffffffffp-1});
  }
  return choices.Pick({0.0, -0.0, 0.5, 0.1, 0.9, 0.999});
}

uint64_t Trial::Counter() {
  if (OneIn(4)) return choices.Bits();
  return OneIn(2) ? choices.Below(4)
                  : choices.Pick({1ULL << 31, 1ULL << 32, 0ULL}) - choices.Below(200);
}

size_t Trial::Gap() { return OneIn(2) ? 0 : choices.Between(1, 40); }

// For a dimension of size 1.
size_t Trial::Unused() { return choices.Pick<size_t>({1, 0, 7, SIZE_MAX, SIZE_MAX / 4 + 1}); }

void Trial::Offer(size_t size, size_t& stride, softhalf_dtype dtype) {
  outcome.has_strides = true;
  if (size == 1) stride = Unused();
  if (size > 1 && size <= kMostFarSteps && stride > 1)
    strides_[stride_count_++] = {size, &stride, dtype};
}

void Trial::RowMajor(softhalf_layout& layout, const Shape& shape, softhalf_dtype dtype) {
  const auto [batch, rows, cols] = shape;
  layout = softhalf_matrices(dtype == SOFTHALF_NONE ? Dtype() : dtype, batch, rows, cols);
  // Room for another operand beside each row.
  size_t gap = settings.spoil && OneIn(4) ? cols + choices.Below(2) : Gap();
  if (rows > 100000) gap %= 3;  // or it would not fit a 32-bit heap
  if (batch > 1 && OneIn(3)) {
    layout.batch_stride = cols + gap;
    layout.row_stride = batch * layout.batch_stride + Gap();
  } else {
    layout.row_stride = cols + gap;
    layout.batch_stride = rows * layout.row_stride + Gap();
  }
  if (cols == 1) layout.col_stride = Unused();
  Offer(batch, layout.batch_stride, layout.dtype);
  Offer(rows, layout.row_stride, layout.dtype);
}

void Trial::Transposed(softhalf_layout& layout, const Shape& shape) {
  const size_t first = stride_count_;
  RowMajor(layout, {shape.batch, shape.cols, shape.rows});
  layout = softhalf_transposed(layout);
  for (size_t i = first; i < stride_count_; ++i) {
    if (strides_[i].stride == &layout.row_stride) strides_[i].stride = &layout.col_stride;
  }
}

void Trial::EitherMajor(softhalf_layout& layout, const Shape& shape) {
  return OneIn(2) ? Transposed(layout, shape) : RowMajor(layout, shape);
}

void Trial::Like(softhalf_layout& layout, const softhalf_layout& model) {
  if (settings.far || OneIn(2)) return RowMajor(layout, {model.batch, model.rows, model.cols});
  layout = model;
  layout.dtype = Dtype();
}

void Trial::Heads(softhalf_heads& heads, const HeadsShape& shape, softhalf_dtype dtype) {
  heads = {dtype == SOFTHALF_NONE ? Dtype() : dtype,
           shape.sequences,
           shape.heads,
           shape.rows,
           shape.cols,
           0,
           0,
           0};
  const Stride axes[] = {{shape.rows, &heads.row_stride, heads.dtype},
                         {shape.heads, &heads.head_stride, heads.dtype},
                         {shape.sequences, &heads.sequence_stride, heads.dtype}};
  const size_t first = choices.Below(3), step = choices.Between(1, 2);
  size_t span = shape.cols;
  for (size_t i = 0; i < 3; ++i) {
    const Stride& axis = axes[(first + i * step) % 3];
    *axis.stride = span + (settings.spoil && OneIn(8) ? span : Gap());
    span = *axis.stride * axis.size;
    Offer(axis.size, *axis.stride, axis.dtype);
  }
}

void Trial::Settle(void* args, size_t bytes) {
  if (settings.far) Stretch();
  if ((damage_ & kField) == 0) return;
  omits_args_ = OneIn(64);
  do {
    SpoilField(static_cast<char*>(args), bytes);
  } while (OneIn(4));
}

// On a 32-bit target, the last index lies beyond 2^31 elements, or wraps around beyond 2^32.
void Trial::Stretch() {
  if (stride_count_ == 0) return;
  const Stride& far = strides_[choices.Below(stride_count_)];
  const uint64_t steps = far.size - 1;
  const size_t element_bytes = softhalf_dtype_size(far.dtype);
  if (element_bytes == 0) return;
  uint64_t stride = test::kSparseBytes / 16 * 15 / element_bytes / steps;
  if (!test::kHasSparseMemory)
    stride = (uint64_t{1} << (steps > 1 && OneIn(2) ? 32 : 31)) / steps + 1;
  *far.stride = static_cast<size_t>(stride) + choices.Below(64);
  outcome.stretched = true;
}

// It knows nothing of the fields, and so reaches them all.
void Trial::SpoilField(char* args, size_t bytes) {
  char* const word = args + choices.Below(bytes / 4) * 4;
  char* const wide = args + choices.Below(bytes / sizeof(size_t)) * sizeof(size_t);
  const auto old = WordAt<size_t>(wide);
  switch (choices.Below(7)) {
    case 0:
      return PutWord(word, static_cast<uint32_t>(choices.Below(13)));
    case 1:
      return PutWord(word, WordAt<uint32_t>(word) ^ 1U << choices.Below(9));
    case 2:
      return PutWord(
          word, choices.Pick({~0U, 1U << 31, 0x7F800000U, 0x7F800001U, 0xFFC00000U, 0xBF800000U}));
    case 3:
      return PutWord(wide, choices.Pick<size_t>({old - 1, old + 1, 0, 1, old * 2, old / 2}));
    case 4:
      return PutWord(wide, static_cast<size_t>(Huge(choices)));
    case 5:
      return PutWord(wide,
                     WordAt<size_t>(args + choices.Below(bytes / sizeof old) * sizeof old) % 64);
    default:
      // A size changes in all operands at once, so that the shapes still agree.
      const auto size = OneIn(3) ? 0 : static_cast<size_t>(Huge(choices));
      for (size_t at = sizeof old; at < bytes && old > SOFTHALF_FP32; at += sizeof old) {
        if (WordAt<size_t>(args + at) == old) PutWord(args + at, size);
      }
  }
}

Operand& Trial::Input(const char* name, const Elements& elements, const Content& content) {
  const bool is_null = elements.dtype == SOFTHALF_NONE || (elements.Count() == 0 && OneIn(2));
  return operands_[operand_count_++] = {name,    elements, content, false, is_null,
                                        nullptr, 0,        {},      {}};
}

Operand& Trial::Output(const char* name, const Elements& elements, const Content& content) {
  Operand& operand = Input(name, elements, content);
  operand.is_output = true;
  return operand;
}

Operand& Trial::OutputOver(const char* name, const Elements& elements,
                           std::initializer_list<Operand*> inputs) {
  Operand& output = Output(name, elements);
  for (const Operand* input : inputs) output.may_be |= 1U << (input - operands_);
  Operand* input = inputs.begin()[choices.Below(inputs.size())];
  bool is_free = !output.is_null && !input->is_null && !outcome.stretched && !settings.mistake;
  for (const Operand& other : operands_) is_free &= other.host != input;
  if (is_free && elements.Coincide(input->elements) && !OneIn(3)) output.host = input;
  return output;
}

Operand& Trial::OrNull(Operand& operand) {
  operand.is_nullable = true;
  operand.is_null |= OneIn(3);
  return operand;
}

// Makes an operand null, present though absent, or misaligned, or moves it into an earlier one.
void Trial::SpoilPlace() {
  const size_t index = choices.Below(operand_count_);
  Operand& operand = operands_[index];
  for (Operand& other : operands_) {
    if (other.host == &operand) other.host = nullptr;
  }
  operand.host = nullptr;
  operand.offset = 0;
  if (OneIn(4)) {
    operand.is_null = !operand.is_null;
  } else if (index == 0 || OneIn(4)) {
    operand.offset = choices.Between(1, 7);
  } else if (Operand& host = operands_[choices.Below(index)];
             host.host == nullptr && !operand.is_null) {
    const size_t size = host.elements.ElementBytes();
    const size_t row = host.elements.axes[SOFTHALF_MAX_RANK - 1].size * size,
                 all = host.elements.Bytes();
    operand.host = &host;
    operand.offset =
        choices.Pick<size_t>({0, 0, size, row, row, row - size, row + size, all, all - size}) %
        (1 << 20);
  }
}

// Puts one index or frequency out of range.
void Trial::SpoilIndex() {
  for (const Operand& operand : operands_) {
    const Content::Kind kind = operand.content.kind;
    const size_t size = operand.elements.ElementBytes();
    if (kind != Content::kIndices && kind != Content::kFractions) continue;
    if (operand.actual.bytes == nullptr || !operand.IsAffordable() || size < 4) continue;
    if (operand.elements.Count() == 0) continue;
    char* const at = operand.actual.bytes + choices.Below(operand.elements.Bytes() / size) * size;
    const uint64_t bad = OneIn(2) ? operand.content.limit : Huge(choices);
    return size == 4 ? PutWord(at, static_cast<uint32_t>(bad)) : PutWord(at, bad);
  }
}

Elements Of(const softhalf_layout& layout) {
  return {layout.dtype,
          {{},
           {},
           {},
           {},
           {},
           {layout.batch, layout.batch_stride},
           {layout.rows, layout.row_stride},
           {layout.cols, layout.col_stride}},
          &layout.dtype};
}

Elements Of(const softhalf_heads& heads) {
  return {heads.dtype,
          {{},
           {},
           {},
           {},
           {heads.sequences, heads.sequence_stride},
           {heads.heads, heads.head_stride},
           {heads.rows, heads.row_stride},
           {heads.cols, 1}},
          &heads.dtype};
}

Elements Array(softhalf_dtype dtype, size_t a, size_t b, size_t c, size_t d) {
  const size_t count = Elements{dtype, {{a, 0}, {b, 0}, {c, 0}, {d, 0}}}.Count();
  return {dtype, {{}, {}, {}, {}, {}, {}, {}, {count, 1}}};
}

}  // namespace calls
