// Typed views of memory that the caller owns.
#ifndef SOFTHALF_VIEW_HPP_
#define SOFTHALF_VIEW_HPP_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "softhalf/float16.hpp"
#include "softhalf/layout.h"

namespace softhalf {

// The dtype of an element type. A mask is bool or std::uint8_t.
template <class T>
constexpr softhalf_dtype dtype_of() {
  using Element = std::remove_const_t<T>;
  if constexpr (std::is_same_v<Element, bf16>) {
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
                  "softhalf has no such element type");
    return SOFTHALF_BOOL;
  }
}

// A batch of matrices. T is const for one that is only read. Like a pointer, a view checks nothing.
template <class T>
class View {
 public:
  // Dense and row-major.
  View(T* data, std::size_t rows, std::size_t cols) : View(data, 1, rows, cols) {}
  View(T* data, std::size_t batch, std::size_t rows, std::size_t cols)
      : View(data, softhalf_matrices(dtype_of<T>(), batch, rows, cols)) {}
  // Any strides. The dtype comes from T.
  View(T* data, const softhalf_layout& layout) : data_(data), layout_(layout) {
    layout_.dtype = dtype_of<T>();
  }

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
  T* data_;
  softhalf_layout layout_;
};

// What an operation reads: any view, or nothing for an optional operand.
struct Input {
  Input() = default;
  template <class T>
  Input(const View<T>& view) : data(view.data()), layout(view.layout()) {}

  const void* data = nullptr;
  softhalf_layout layout = {};
};

// What an operation writes: any view whose elements are not const.
struct Output {
  Output() = default;
  template <class T, std::enable_if_t<!std::is_const_v<T>, int> = 0>
  Output(const View<T>& view) : data(view.data()), layout(view.layout()) {}

  void* data = nullptr;
  softhalf_layout layout = {};
};

}  // namespace softhalf

#endif  // SOFTHALF_VIEW_HPP_
