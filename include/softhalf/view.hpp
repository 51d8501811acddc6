// Typed views of memory that the caller owns.
#ifndef SOFTHALF_VIEW_HPP_
#define SOFTHALF_VIEW_HPP_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "softhalf/float16.hpp"
#include "softhalf/layout.h"

namespace softhalf {

namespace detail {

// The compiler's own 16-bit types. Before GCC 13, C++ has _Float16 on x86 alone.
template <class T>
inline constexpr softhalf_dtype kBuiltInDtype = SOFTHALF_NONE;
#if defined(__FLT16_MANT_DIG__) && (defined(__clang__) || __GNUC__ >= 13 || defined(__SSE2__))
__extension__ template <>
inline constexpr softhalf_dtype kBuiltInDtype<_Float16> = SOFTHALF_FP16;
#endif
#ifdef __ARM_FP16_FORMAT_IEEE
template <>
inline constexpr softhalf_dtype kBuiltInDtype<__fp16> = SOFTHALF_FP16;
#endif
#ifdef __BFLT16_MANT_DIG__
template <>
inline constexpr softhalf_dtype kBuiltInDtype<__bf16> = SOFTHALF_BF16;
#endif

template <class T>
inline constexpr bool kIsRaw = std::is_same_v<std::remove_const_t<T>, std::uint16_t>;

// Enables the constructors that name the format of raw bits.
template <class T>
using IfRaw = std::enable_if_t<kIsRaw<T>, int>;

// Enables the conversion of a view of From into one of const elements.
template <class From, class To>
using IfAddsConst = std::enable_if_t<!std::is_const_v<From> && std::is_same_v<const From, To>, int>;

}  // namespace detail

// The dtype of an element type. A mask is bool or std::uint8_t.
template <class T>
constexpr softhalf_dtype dtype_of() {
  using Element = std::remove_const_t<T>;
  if constexpr (detail::kBuiltInDtype<Element> != SOFTHALF_NONE) {
    return detail::kBuiltInDtype<Element>;
  } else if constexpr (std::is_same_v<Element, bf16>) {
    return SOFTHALF_BF16;
  } else if constexpr (std::is_same_v<Element, fp16>) {
    return SOFTHALF_FP16;
  } else if constexpr (std::is_same_v<Element, float>) {
    return SOFTHALF_FP32;
  } else if constexpr (std::is_same_v<Element, double>) {
    return SOFTHALF_FP64;
  } else if constexpr (std::is_same_v<Element, std::int32_t>) {
    return SOFTHALF_INT32;
  } else if constexpr (std::is_same_v<Element, std::int64_t>) {
    return SOFTHALF_INT64;
  } else {
    static_assert(std::is_same_v<Element, bool> || std::is_same_v<Element, std::uint8_t>,
                  "softhalf has no such element type; for std::uint16_t, name the dtype");
    return SOFTHALF_BOOL;
  }
}

namespace detail {

// As dtype_of, but std::uint16_t holds the bits of the 16-bit format that is `named`.
template <class T>
constexpr softhalf_dtype DtypeOf([[maybe_unused]] softhalf_dtype named) {
  if constexpr (kIsRaw<T>) {
    return named == SOFTHALF_BF16 || named == SOFTHALF_FP16 ? named
                                                            : softhalf_dtype{SOFTHALF_UINT16};
  } else {
    return dtype_of<T>();
  }
}

}  // namespace detail

// A batch of matrices. T is const for one that is only read. Like a pointer, a view checks nothing.
template <class T>
class View {
 public:
  // An absent operand.
  View() = default;
  // Dense and row-major.
  View(T* data, std::size_t rows, std::size_t cols) : View(data, 1, rows, cols) {}
  View(T* data, std::size_t batch, std::size_t rows, std::size_t cols)
      : View(data, softhalf_matrices(dtype_of<T>(), batch, rows, cols)) {}
  // Raw bits, as in View(SOFTHALF_BF16, bits, rows, cols).
  template <class Raw = T, detail::IfRaw<Raw> = 0>
  View(softhalf_dtype dtype, T* bits, std::size_t rows, std::size_t cols)
      : View(bits, softhalf_matrix(dtype, rows, cols)) {}
  // Any strides. The dtype comes from T, unless that is std::uint16_t.
  View(T* data, const softhalf_layout& layout) : data_(data), layout_(layout) {
    layout_.dtype = detail::DtypeOf<T>(layout.dtype);
  }
  template <class Mutable, detail::IfAddsConst<Mutable, T> = 0>
  View(const View<Mutable>& view) : data_(view.data()), layout_(view.layout()) {}

  T* data() const { return data_; }
  const softhalf_layout& layout() const { return layout_; }
  std::size_t batch() const { return layout_.batch; }
  std::size_t rows() const { return layout_.rows; }
  std::size_t cols() const { return layout_.cols; }

  T& operator()(std::size_t row, std::size_t col) const { return (*this)(0, row, col); }
  T& operator()(std::size_t matrix, std::size_t row, std::size_t col) const {
    return data_[matrix * layout_.batch_stride + row * layout_.row_stride +
                 col * layout_.col_stride];
  }

  // The same memory, with rows and columns exchanged.
  View transposed() const { return {data_, softhalf_transposed(layout_)}; }

  // In each matrix, `rows` x `cols` elements from (row, col) on.
  View block(std::size_t row, std::size_t col, std::size_t rows, std::size_t cols) const {
    View part(data_ + row * layout_.row_stride + col * layout_.col_stride, layout_);
    part.layout_.rows = rows;
    part.layout_.cols = cols;
    return part;
  }

 private:
  T* data_ = nullptr;
  softhalf_layout layout_ = {};
};

// What an operation reads: any view, or nothing for an optional operand.
struct Input {
  Input() = default;
  Input(const void* start, const softhalf_layout& matrices) : data(start), layout(matrices) {}
  template <class T>
  Input(const View<T>& view) : data(view.data()), layout(view.layout()) {}

  Input transposed() const { return {data, softhalf_transposed(layout)}; }

  const void* data = nullptr;
  softhalf_layout layout = {};
};

// What an operation writes: any view whose elements are not const.
struct Output {
  Output() = default;
  Output(void* start, const softhalf_layout& matrices) : data(start), layout(matrices) {}
  template <class T, std::enable_if_t<!std::is_const_v<T>, int> = 0>
  Output(const View<T>& view) : data(view.data()), layout(view.layout()) {}

  void* data = nullptr;
  softhalf_layout layout = {};
};

}  // namespace softhalf

#endif  // SOFTHALF_VIEW_HPP_
