#include "support/tensor.h"

namespace test {

std::ostream& operator<<(std::ostream& out, const Position& at) {
  return out << "at (" << at.matrix << ", " << at.row << ", " << at.col << ")";
}

Tensor::Tensor(const softhalf_layout& layout)
    : layout_(layout), bytes_(count() * softhalf_dtype_size(layout.dtype), 0xFF) {}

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
  if (dtype() != expected.dtype() || bytes() != expected.bytes())
    return testing::AssertionFailure() << "the types or sizes differ";
  testing::AssertionResult result = testing::AssertionSuccess();
  if (bytes_ == expected.bytes_) return result;
  ForEach([&](const Position& at) {
    if (result && !oracle::Same(At(at), expected.At(at)))
      result = testing::AssertionFailure() << At(at) << " is not " << expected.At(at) << " " << at;
  });
  return result;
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
