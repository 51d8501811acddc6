// Random shapes, layouts and value ranges over all operations, beside PyTorch's fp32.
//
// Braces around the draws fix their order, so that a seed gives the same rows with every compiler.
#include <random>
#include <tuple>

#include "cases.h"
#include "rows.h"

namespace bench {
namespace {

constexpr size_t kRowsOfEachKind = 14;

class Sweep {
 public:
  explicit Sweep(uint64_t seed) : engine_(seed) {}

  Case Next(size_t kind) {
    elements_ = Size(1 << 15, 1 << 20);
    return (this->*kKinds[kind])();
  }

  static constexpr size_t kKindCount = 22;

 private:
  size_t Below(size_t limit) { return engine_() % limit; }
  bool OneIn(size_t count) { return Below(count) == 0; }
  template <class T>
  T Pick(std::initializer_list<T> values) {
    return values.begin()[Below(values.size())];
  }

  // Even in its logarithm. Half of the larger sizes are multiples of 8, as in real models.
  size_t Size(size_t least, size_t most) {
    const double span = static_cast<double>(most + 1) / static_cast<double>(least);
    const auto size = static_cast<size_t>(static_cast<double>(least) *
                                          std::pow(span, static_cast<double>(Below(1000)) / 1000));
    return size >= least + 8 && OneIn(2) ? size / 8 * 8 : size;
  }
  size_t Rest(size_t taken) const { return std::max<size_t>(elements_ / taken, 1); }
  Direction AnyDirection() { return OneIn(3) ? kBackward : kForward; }
  Storage AnyStorage() { return Pick({kChannelsFirst, kChannelsLast}); }
  std::string AnyForm() { return Pick({"NN", "NT", "NT", "TN", "TT"}); }

  Shape Matrix() {
    const size_t cols = Size(2, 8192);
    return {Rest(cols), cols};
  }
  Shape ThreeAxes() {
    Shape shape = {Size(2, 512), Size(2, 64), 0};
    shape[2] = std::max<size_t>(Rest(shape[0] * shape[1]), 2);
    std::swap(shape[2], shape[Below(3)]);
    return shape;
  }
  Shape Image() {
    const size_t channels = Size(3, 512),
                 side = Size(
                     7, std::min<size_t>(112, static_cast<size_t>(std::sqrt(2 * Rest(channels)))));
    return {Rest(channels * side * side), channels, side, side};
  }
  uint32_t AnyAxis() { return static_cast<uint32_t>(Below(3)); }
  Layer AnyLayer() {
    const Shape image = Image();
    Layer layer = {image[1], Size(8, 256), image[2], Pick<size_t>({1, 3, 3, 5}),
                   Pick<size_t>({1, 1, 2})};
    if (layer.kernel > 1 && OneIn(3)) layer.groups = layer.outputs = layer.inputs;
    layer.samples = std::min<size_t>(image[0], 4);
    return layer;
  }

  // With values that are up to 2^most times as large, or as small.
  Case Scaled(Case work, int most) {
    const int exponent = static_cast<int>(Below(2 * most + 1)) - most;
    work.job.scale = std::ldexp(work.job.scale, exponent);
    work.name += "/times2^" + std::to_string(exponent);
    return work;
  }
  template <class Maker, class... Arguments>
  Case Make(int most, Maker maker, const std::tuple<Arguments...>& arguments) {
    return Scaled(std::apply(maker, arguments), most);
  }

  Case OneProduct() {
    const size_t m = Size(1, 1024), n = Size(1, 2048);
    return Make(
        1, Product,
        std::tuple{1, m, n,
                   std::min(Size(1 << 18, 1 << 26) / (m * n) + 1, (size_t{1} << 21) / (m + n)),
                   AnyForm(), OneIn(3)});
  }
  Case Products() {
    const size_t m = Size(1, 64), n = Size(1, 64), k = Size(1, 256);
    return Make(1, Product, std::tuple{Rest(m * k + k * n + m * n) + 1, m, n, k, AnyForm(), false});
  }
  Case Attends() {
    const size_t queries = Size(1, 512);
    return Make(0, Attention,
                std::tuple{Size(1, 12), queries, std::max(queries, Size(16, 2048)),
                           Pick<size_t>({16, 32, 40, 64, 64, 128}), OneIn(2)});
  }
  Case RowSoftmax() {
    const Shape x = Matrix();
    return Make(2, Softmax, std::tuple{x[0], x[1], OneIn(3), AnyDirection()});
  }
  Case RowNorms() {
    const Shape x = Matrix();
    return Make(3, RowNorm, std::tuple{x[0], x[1] + 2, OneIn(2), AnyDirection()});
  }
  Case Activates() {
    const Shape x = Matrix();
    return Make(6, Activation,
                std::tuple{Pick<softhalf_function>({SOFTHALF_RELU, SOFTHALF_GELU, SOFTHALF_SILU,
                                                    SOFTHALF_SIGMOID, SOFTHALF_TANH}),
                           x[0], x[1], AnyDirection()});
  }
  Case SumsOrAdds() {
    const Shape x = Matrix();
    const auto maker = OneIn(2) ? Sums : Add;
    return Make(4, maker, std::tuple{x[0], x[1], OneIn(2)});
  }
  Case Rotates() {
    const size_t heads = Size(1, 32), width = Pick<size_t>({16, 32, 64, 80, 128});
    return Make(2, Rotary, std::tuple{Rest(heads * width), heads, width});
  }
  Case Embeds() {
    const Shape y = Matrix();
    return Make(2, Embedding,
                std::tuple{y[0], Size(2, 2 * y[0] + 2), y[1], Pick({kForward, kBackward})});
  }
  Case Steps() {
    const size_t size = Size(16, elements_);
    return AdamW(std::min<size_t>(Rest(size), 500), {size}, kChannelsFirst);
  }
  Case Convolves() { return Make(1, Convolution, std::tuple{AnyLayer(), AnyStorage()}); }
  Case ConvolvesBack() {
    return Make(1, ConvolutionGradient, std::tuple{AnyLayer(), AnyStorage(), OneIn(2)});
  }
  Case Pools() {
    return Make(4, Pooling,
                std::tuple{Pick<softhalf_pooling_kind>({SOFTHALF_MAX_POOL, SOFTHALF_AVERAGE_POOL,
                                                        SOFTHALF_ADAPTIVE_AVERAGE_POOL}),
                           Image(), AnyStorage(), Pick<size_t>({2, 3}), Pick<size_t>({1, 2, 2}),
                           AnyDirection()});
  }
  Case Resizes() {
    const Shape x = Image();
    const auto interpolation =
        Pick<softhalf_interpolation>({SOFTHALF_NEAREST, SOFTHALF_LINEAR, SOFTHALF_CUBIC});
    return Make(4, Resize,
                std::tuple{interpolation, x, AnyStorage(), Size(x[2] / 2, 2 * x[2]),
                           interpolation != SOFTHALF_NEAREST && OneIn(3)});
  }
  Case ChannelNorms() {
    const Shape x = Image();
    if (OneIn(4)) return Make(2, FrozenBatchNorm, std::tuple{x, AnyStorage()});
    return Make(
        2, ChannelNorm,
        std::tuple{x, AnyStorage(), Pick<size_t>({0, 0, x[1], x[1] % 8 == 0 ? size_t{8} : 1}),
                   AnyDirection()});
  }
  Case Elementwise() {
    const Shape all = ThreeAxes();
    Shape second = all;
    for (size_t& size : second) size = OneIn(3) ? 1 : size;
    const std::vector<Case> cases = PointwiseOperators(all, second);
    Case work = cases[Below(cases.size())];
    work.name += "/" + NameOf(all) + "/" + NameOf(second);
    return Scaled(work, 1);
  }
  Case Copies() {
    std::vector<uint32_t> order = {0, 1, 2};
    for (size_t i = 2; i > 0; --i) std::swap(order[i], order[Below(i + 1)]);
    return Copy(ThreeAxes(), order);
  }
  Case Reduces() {
    return Make(3, Reduction,
                std::tuple{kReducers[Below(std::size(kReducers))], ThreeAxes(), AnyAxis()});
  }
  Case Scans() {
    const auto maker = OneIn(2) ? CumulativeSum : AxisSoftmax;
    return Make(5, maker, std::tuple{ThreeAxes(), AnyAxis()});
  }
  Case Losses() { return Scaled(CrossEntropy(OneIn(2) ? Matrix() : ThreeAxes()), 4); }
  Case Scatters() {
    const Shape x = Matrix();
    return Make(2, ScatterAdd, std::tuple{x[0], Size(2, x[0] + 2), x[1]});
  }
  Case Draws() {
    const Shape x = Matrix();
    return OneIn(2) ? Dropout(x) : RandomFill(x, OneIn(2));
  }

  static constexpr Case (Sweep::* kKinds[kKindCount])() = {
      &Sweep::OneProduct, &Sweep::Products,  &Sweep::Attends,      &Sweep::RowSoftmax,
      &Sweep::RowNorms,   &Sweep::Activates, &Sweep::SumsOrAdds,   &Sweep::Rotates,
      &Sweep::Embeds,     &Sweep::Steps,     &Sweep::Convolves,    &Sweep::ConvolvesBack,
      &Sweep::Pools,      &Sweep::Resizes,   &Sweep::ChannelNorms, &Sweep::Elementwise,
      &Sweep::Copies,     &Sweep::Reduces,   &Sweep::Scans,        &Sweep::Losses,
      &Sweep::Scatters,   &Sweep::Draws};

  std::mt19937_64 engine_;
  size_t elements_ = 0;  // about as many as the case's largest operand has
};

}  // namespace

void AddSweepRows(uint64_t seed) {
  Sweep sweep(seed);
  for (size_t kind = 0; kind < Sweep::kKindCount; ++kind) {
    for (size_t i = 0; i < kRowsOfEachKind; ++i) AddBesidePyTorch(sweep.Next(kind), 0.5, "sweep/");
  }
  AddSpread("sweep/", 0.8, 0.9);
}

}  // namespace bench
