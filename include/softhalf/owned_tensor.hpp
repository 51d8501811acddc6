// A tensor that owns its elements.
#ifndef SOFTHALF_OWNED_TENSOR_HPP_
#define SOFTHALF_OWNED_TENSOR_HPP_

#include "softhalf/detail/buffer.hpp"
#include "softhalf/tensor.hpp"

namespace softhalf {

// Zero at first. It serves wherever a view does, and can be moved but not copied.
//
// Short of memory its data() is null, and calls refuse it. Pages that nothing touches cost nothing
// on most systems, so a cache may be made at its full size.
template <class T>
class OwnedTensor : public TensorView<T> {
 public:
  OwnedTensor() = default;
  explicit OwnedTensor(Sizes sizes) : OwnedTensor(TensorView<T>(nullptr, sizes).layout()) {}
  // Any strides, such as those of softhalf_convolution_output. The dtype comes from T.
  explicit OwnedTensor(const softhalf_tensor& layout) : buffer_(BytesOf(layout)) {
    view() = {static_cast<T*>(buffer_.data()), layout};
  }

  static OwnedTensor channels_last(Sizes sizes) {
    return OwnedTensor(TensorView<T>::channels_last(nullptr, sizes).layout());
  }

  OwnedTensor(OwnedTensor&& other) noexcept { *this = std::move(other); }
  OwnedTensor& operator=(OwnedTensor&& other) noexcept {
    std::swap(view(), other.view());
    std::swap(buffer_, other.buffer_);
    return *this;
  }

 private:
  TensorView<T>& view() { return *this; }

  // Up to the last element. Where that would overflow, more than any allocation has.
  static std::size_t BytesOf(const softhalf_tensor& layout) {
    if (layout.rank > SOFTHALF_MAX_RANK) return SIZE_MAX;
    std::size_t last = 0;
    for (std::uint32_t axis = 0; axis < layout.rank; ++axis) {
      if (layout.sizes[axis] == 0) return 0;
      const std::size_t steps = layout.sizes[axis] - 1, stride = layout.strides[axis];
      const std::size_t room = PTRDIFF_MAX / sizeof(T) - last;
      last += stride == 0 || steps <= room / stride ? steps * stride : room;
    }
    return (last + 1) * sizeof(T);
  }

  detail::Buffer buffer_;
};

}  // namespace softhalf

#endif  // SOFTHALF_OWNED_TENSOR_HPP_
