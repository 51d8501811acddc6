#include "support/tensor.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <iomanip>
#include <new>

namespace test {
namespace {

size_t ExtentBytes(const softhalf_layout& layout) {
  if (layout.batch == 0 || layout.rows == 0 || layout.cols == 0) return 0;
  return ((layout.batch - 1) * layout.batch_stride + (layout.rows - 1) * layout.row_stride +
          (layout.cols - 1) * layout.col_stride + 1) *
         softhalf_dtype_size(layout.dtype);
}

bool IsFloat(softhalf_dtype dtype) { return dtype >= SOFTHALF_BF16 && dtype <= SOFTHALF_FP32; }

}  // namespace

Buffer::Buffer(size_t bytes, Guard guard) : bytes_(bytes), guard_(guard) {
  if (bytes == 0) return;
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const size_t usable = (bytes + page - 1) / page * page;
  const size_t total = usable + 2 * page;
  void* start = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) throw std::bad_alloc();
  mapping_.reset(start, [total](void* mapping) { munmap(mapping, total); });
  char* first = static_cast<char*>(start) + page;
  if (mprotect(first, usable, PROT_READ | PROT_WRITE) != 0) throw std::bad_alloc();
  data_ = guard == Guard::kBefore ? first : first + usable - bytes;
  std::memset(data_, 0xFF, bytes);
}

Buffer::Buffer(const Buffer& other) : Buffer(other.bytes_, other.guard_) {
  if (bytes_ > 0) std::memcpy(data_, other.data_, bytes_);
}

bool Buffer::operator==(const Buffer& other) const {
  return bytes_ == other.bytes_ && (bytes_ == 0 || std::memcmp(data_, other.data_, bytes_) == 0);
}

std::ostream& operator<<(std::ostream& out, const Position& at) {
  return out << "at (" << at.matrix << ", " << at.row << ", " << at.col << ")";
}

Tensor::Tensor(const softhalf_layout& layout, Guard guard)
    : layout_(layout), buffer_(ExtentBytes(layout), guard) {}

Tensor::Tensor(softhalf_dtype dtype, const std::vector<double>& values)
    : Tensor(Flat(dtype, values.size())) {
  for (size_t i = 0; i < values.size(); ++i) Set({0, 0, i}, values[i]);
}

Tensor Tensor::Filled(const softhalf_layout& layout, double value) {
  Tensor tensor(layout);
  tensor.Fill([&] { return value; });
  return tensor;
}

Tensor Tensor::FromBits(softhalf_dtype dtype, const std::vector<uint32_t>& bits) {
  Tensor tensor(Flat(dtype, bits.size()));
  for (size_t i = 0; i < bits.size(); ++i) tensor.SetBits(i, bits[i]);
  return tensor;
}

size_t Tensor::Index(const Position& at) const {
  return (layout_.batch == 1 ? 0 : at.matrix * layout_.batch_stride) +
         (layout_.rows == 1 ? 0 : at.row * layout_.row_stride) +
         (layout_.cols == 1 ? 0 : at.col * layout_.col_stride);
}

uint32_t Tensor::BitsAt(size_t index) const {
  if (dtype() == SOFTHALF_FP32) return static_cast<const uint32_t*>(data())[index];
  return static_cast<const uint16_t*>(data())[index];
}

// NOLINTNEXTLINE(readability-make-member-function-const): it changes the elements
void Tensor::SetBits(size_t index, uint32_t bits) {
  if (dtype() == SOFTHALF_FP32) {
    static_cast<uint32_t*>(data())[index] = bits;
  } else {
    static_cast<uint16_t*>(data())[index] = static_cast<uint16_t>(bits);
  }
}

double Tensor::At(const Position& at) const {
  const size_t i = Index(at);
  switch (dtype()) {
    case SOFTHALF_FP64:
      return static_cast<const double*>(data())[i];
    case SOFTHALF_BOOL:
      return static_cast<const uint8_t*>(data())[i];
    case SOFTHALF_INT32:
      return static_cast<const int32_t*>(data())[i];
    case SOFTHALF_INT64:
      return static_cast<double>(static_cast<const int64_t*>(data())[i]);
    default:
      return oracle::Decode(dtype(), BitsAt(i));
  }
}

void Tensor::Set(const Position& at, double value) {
  const size_t i = Index(at);
  switch (dtype()) {
    case SOFTHALF_FP64:
      static_cast<double*>(data())[i] = value;
      break;
    case SOFTHALF_BOOL:
      static_cast<uint8_t*>(data())[i] = static_cast<uint8_t>(value);
      break;
    case SOFTHALF_INT32:
      static_cast<int32_t*>(data())[i] = static_cast<int32_t>(value);
      break;
    case SOFTHALF_INT64:
      static_cast<int64_t*>(data())[i] = static_cast<int64_t>(value);
      break;
    default:
      SetBits(i, oracle::Encode(dtype(), value));
  }
}

void Tensor::ForEach(const std::function<void(const Position&)>& visit) const {
  for (size_t matrix = 0; matrix < layout_.batch; ++matrix) {
    for (size_t row = 0; row < layout_.rows; ++row) {
      for (size_t col = 0; col < layout_.cols; ++col) visit({matrix, row, col});
      if (testing::Test::HasFatalFailure()) return;
    }
  }
}

Tensor& Tensor::Fill(const std::function<double()>& value) {
  ForEach([&](const Position& at) { Set(at, value()); });
  return *this;
}

std::vector<double> Tensor::Row(size_t matrix, size_t row) const {
  std::vector<double> values(layout_.cols);
  for (size_t col = 0; col < values.size(); ++col) values[col] = At({matrix, row, col});
  return values;
}

double Tensor::Mean() const {
  double sum = 0;
  ForEach([&](const Position& at) { sum += At(at); });
  return sum / static_cast<double>(count());
}

testing::AssertionResult Tensor::SameAs(const Tensor& expected) const {
  if (buffer_ == expected.buffer_) return testing::AssertionSuccess();
  if (!IsFloat(dtype()) || dtype() != expected.dtype() ||
      buffer_.bytes() != expected.buffer_.bytes()) {
    return testing::AssertionFailure() << "the buffers differ";
  }
  Tensor tolerant = expected;
  ForEach([&](const Position& at) {
    if (std::isnan(At(at)) && std::isnan(expected.At(at)))
      tolerant.SetBits(Index(at), BitsAt(Index(at)));
  });
  for (size_t i = 0; i < buffer_.bytes() / softhalf_dtype_size(dtype()); ++i) {
    if (BitsAt(i) == tolerant.BitsAt(i)) continue;
    return testing::AssertionFailure()
           << "element " << i << " of the buffer is " << oracle::Decode(dtype(), BitsAt(i))
           << ", not " << oracle::Decode(dtype(), expected.BitsAt(i));
  }
  return testing::AssertionSuccess();
}

softhalf_layout RowMajor(Random& random, softhalf_dtype dtype, size_t batch, size_t rows,
                         size_t cols) {
  const auto gap = [&] { return random.OneIn(2) ? 0 : random.Between(1, 9); };
  softhalf_layout layout = softhalf_matrices(dtype, batch, rows, cols);
  if (batch > 1 && random.OneIn(3)) {
    layout.batch_stride = cols + gap();
    layout.row_stride = batch * layout.batch_stride + gap();
  } else {
    layout.row_stride = cols + gap();
    layout.batch_stride = rows * layout.row_stride + gap();
  }
  const auto nonsense = [&] { return random.Pick<size_t>({0, 1, 7, SIZE_MAX}); };
  if (batch == 1) layout.batch_stride = nonsense();
  if (rows == 1) layout.row_stride = nonsense();
  if (cols == 1) layout.col_stride = nonsense();
  return layout;
}

softhalf_layout EitherMajor(Random& random, softhalf_dtype dtype, size_t batch, size_t rows,
                            size_t cols) {
  if (random.OneIn(2)) return RowMajor(random, dtype, batch, rows, cols);
  // NOLINTNEXTLINE(readability-suspicious-call-argument)
  return softhalf_transposed(RowMajor(random, dtype, batch, cols, rows));
}

testing::AssertionResult Near(double actual, double exact, double bound) {
  if (actual == exact || std::abs(actual - exact) <= bound) return testing::AssertionSuccess();
  return testing::AssertionFailure() << actual << " is not within " << bound << " of " << exact;
}

testing::AssertionResult NearRounded(softhalf_dtype dtype, double actual, double exact,
                                     double bound) {
  if (actual >= oracle::Nearest(dtype, exact - bound) &&
      actual <= oracle::Nearest(dtype, exact + bound)) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << actual << " is not the rounding of anything within " << bound << " of " << exact;
}

}  // namespace test
