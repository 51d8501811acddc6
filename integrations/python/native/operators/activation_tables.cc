#include "operators/activation_tables.h"

#include <mutex>
#include <numeric>

#include "operators/map.h"

namespace softhalf::python::operators {
namespace {

constexpr size_t kValues = 1 << 16, kLeastCount = 1 << 14, kLeastShare = 1 << 15;

// The values of a function in the type of x, or its slopes in fp32.
template <class Entry>
const Entry* TableOf(softhalf_function function, softhalf_dtype dtype) {
  struct Table {
    std::once_flag is_filled;
    std::vector<Entry> entries;
  };
  static auto* const tables = new std::array<std::array<Table, 2>, SOFTHALF_TANH + 1>;
  Table& table = (*tables)[function][dtype - SOFTHALF_BF16];
  std::call_once(table.is_filled, [&] {
    constexpr bool kIsSlope = std::is_same_v<Entry, float>;
    std::vector<uint16_t> all(kValues);
    std::iota(all.begin(), all.end(), 0);
    table.entries.resize(kValues);
    auto args = softhalf_pointwise_defaults(
        kIsSlope ? SOFTHALF_ACTIVATE_BACKWARD : SOFTHALF_ACTIVATE, Tensor(dtype, {kValues}));
    args.function = function;
    const float one = 1;
    if (kIsSlope) {
      args.b = Tensor(SOFTHALF_FP32, {});
      args.y.dtype = SOFTHALF_FP32;
    }
    Check(softhalf_pointwise(nullptr, &args, all.data(), kIsSlope ? &one : nullptr, nullptr,
                             table.entries.data()));
  });
  return table.entries.data();
}

// `to` may be `x`. Four at a time, so that the loads need not wait for the stores.
template <class Entry>
void LookUp(const Entry* table, const uint16_t* x, Entry* to, size_t count) {
  size_t i = 0;
  for (; i + 4 <= count; i += 4) {
    const Entry a = table[x[i]], b = table[x[i + 1]], c = table[x[i + 2]], d = table[x[i + 3]];
    to[i] = a;
    to[i + 1] = b;
    to[i + 2] = c;
    to[i + 3] = d;
  }
  for (; i < count; ++i) to[i] = table[x[i]];
}

}  // namespace

bool ActivateByTable(Call& call, softhalf_function function, const Tensor& x, const Tensor& dy,
                     const Tensor& y) {
  const size_t count = y.count();
  if (count < kLeastCount || y.element_bytes() != 2) return false;
  if (function < SOFTHALF_GELU || function > SOFTHALF_TANH) return false;
  const Order order = OrderOf(y);
  for (const Tensor* each : {&x, &dy, &y}) {
    if (*each && (each->shape() != y.shape() || !each->IsDense(order) || Straddles(*each, y))) {
      return false;
    }
  }
  const auto* const from = x.As<uint16_t>();
  auto* const to = y.As<uint16_t>();
  if (!dy) {
    const auto* const values = TableOf<uint16_t>(function, x.dtype);
    InShares(call, count, kLeastShare, [&](size_t first, size_t end) {
      LookUp(values, from + first, to + first, end - first);
    });
    return true;
  }
  const auto* const slopes = TableOf<float>(function, x.dtype);
  InShares(call, count, kLeastShare, [&](size_t first, size_t end) {
    constexpr size_t kPiece = 2048;
    alignas(64) float own[kPiece];
    for (; first < end; first += kPiece) {
      const size_t some = std::min(kPiece, end - first);
      LookUp(slopes, from + first, own, some);
      auto args = softhalf_binary_defaults(softhalf_matrix(x.dtype, 1, some),
                                           softhalf_matrix(SOFTHALF_FP32, 1, some));
      static_cast<void>(
          softhalf_multiply(nullptr, &args, dy.As<uint16_t>() + first, own, to + first));
    }
  });
  return true;
}

}  // namespace softhalf::python::operators
