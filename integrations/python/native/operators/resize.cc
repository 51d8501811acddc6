// The operators behind `interpolate`. Each takes a scale for each of its spatial axes.
#include "operators/kernel.h"

namespace softhalf::python::operators {
namespace {

using Scale = std::optional<double>;

Sizes WithPositions(const Tensor& image, const Integers& size, size_t first) {
  Require(size.count == first + image.rank - 2, "a size", "has the wrong length");
  Sizes shape = image.shape();
  for (size_t i = 2; i < image.rank; ++i) shape[i] = size.ForAxis(first + i - 2, size.count, 1);
  return shape;
}

template <softhalf_interpolation kInterpolation, softhalf_flags kFlags, class... Scales>
struct Resize {
  static softhalf_resize_args Describe(const Tensor& x, const Tensor& y, bool aligns_corners,
                                       Scales... scales) {
    softhalf_resize_args args = softhalf_resize_defaults(kInterpolation, x, y);
    args.flags = kFlags | (aligns_corners ? SOFTHALF_ALIGN_CORNERS : 0);
    float* spacing = args.spacing;
    const auto inverse = [](double scale) { return scale > 0 ? static_cast<float>(1 / scale) : 0; };
    ((*spacing++ = inverse(scales.value_or(0))), ...);
    return args;
  }

  static void Forward(Call& call, const Images& x, Integers size, bool aligns_corners,
                      Scales... scales) {
    Require(x.rank == 2 + sizeof...(Scales), "the input", "has the wrong rank");
    const Tensor y = call.Result(x.dtype, WithPositions(x, size, 0), x.MemoryFormat());
    call.Run(softhalf_resize, Describe(x, y, aligns_corners, scales...), x.data, y.data);
  }

  static void Backward(Call& call, const Images& dy, Integers size, Integers input_size,
                       bool aligns_corners, Scales... scales) {
    Require(dy.rank == 2 + sizeof...(Scales) && dy.shape() == WithPositions(dy, size, 0),
            "grad_output", "has another shape");
    const Tensor dx = call.Result(dy.dtype, WithPositions(dy, input_size, 2), dy.MemoryFormat());
    call.Run(softhalf_resize_backward, Describe(dx, dy, aligns_corners, scales...), dy.data,
             dx.data);
  }

  // Nearest neighbours have no corners to align.
  static void Nearest(Call& call, const Images& x, Integers size, Scales... scales) {
    Forward(call, x, size, false, scales...);
  }
  static void NearestBackward(Call& call, const Images& dy, Integers size, Integers input_size,
                              Scales... scales) {
    Backward(call, dy, size, input_size, false, scales...);
  }

  static void AddTo(Kernels& kernels, const std::string& name) {
    if constexpr (kInterpolation == SOFTHALF_NEAREST || kInterpolation == SOFTHALF_NEAREST_EXACT) {
      kernels.insert({{name, kKernel<Nearest>}, {name + "_backward", kKernel<NearestBackward>}});
    } else {
      kernels.insert({{name, kKernel<Forward>}, {name + "_backward", kKernel<Backward>}});
    }
  }
};

}  // namespace

Kernels ResizeKernels() {
  Kernels kernels;
  Resize<SOFTHALF_NEAREST, 0, Scale>::AddTo(kernels, "upsample_nearest1d");
  Resize<SOFTHALF_NEAREST, 0, Scale, Scale>::AddTo(kernels, "upsample_nearest2d");
  Resize<SOFTHALF_NEAREST, 0, Scale, Scale, Scale>::AddTo(kernels, "upsample_nearest3d");
  Resize<SOFTHALF_NEAREST_EXACT, 0, Scale>::AddTo(kernels, "_upsample_nearest_exact1d");
  Resize<SOFTHALF_NEAREST_EXACT, 0, Scale, Scale>::AddTo(kernels, "_upsample_nearest_exact2d");
  Resize<SOFTHALF_NEAREST_EXACT, 0, Scale, Scale, Scale>::AddTo(kernels,
                                                                "_upsample_nearest_exact3d");
  Resize<SOFTHALF_LINEAR, 0, Scale>::AddTo(kernels, "upsample_linear1d");
  Resize<SOFTHALF_LINEAR, 0, Scale, Scale>::AddTo(kernels, "upsample_bilinear2d");
  Resize<SOFTHALF_LINEAR, 0, Scale, Scale, Scale>::AddTo(kernels, "upsample_trilinear3d");
  Resize<SOFTHALF_CUBIC, 0, Scale, Scale>::AddTo(kernels, "upsample_bicubic2d");
  Resize<SOFTHALF_LINEAR, SOFTHALF_ANTIALIAS, Scale, Scale>::AddTo(kernels,
                                                                   "_upsample_bilinear2d_aa");
  Resize<SOFTHALF_CUBIC, SOFTHALF_ANTIALIAS, Scale, Scale>::AddTo(kernels,
                                                                  "_upsample_bicubic2d_aa");
  return kernels;
}

}  // namespace softhalf::python::operators
