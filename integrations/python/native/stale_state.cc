// The quick test that lets an optimizer check its master copy or Kahan buffer before every step.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "bindings.h"

namespace softhalf::python {
namespace {

constexpr size_t kBlock = 4096;
constexpr int16_t kMagnitude = 0x7FFF, kBf16Exponent = 0x7F80, kFp16Exponent = 0x7C00;

// Half the distance from a weight to its neighbour, as the bits of a bf16 value. At a power of two,
// the neighbour toward zero is the nearer one.
template <softhalf_dtype kDtype>
int16_t HalfUlp(int16_t weight, bool toward_zero) {
  const auto lower =
      std::max<int16_t>(static_cast<int16_t>((weight & kMagnitude) - toward_zero), 0);
  if constexpr (kDtype == SOFTHALF_BF16) {
    return std::max<int16_t>(static_cast<int16_t>((lower & kBf16Exponent) - (8 << 7)), 0);
  }
  const auto exponent = std::max<int16_t>(static_cast<int16_t>(lower & kFp16Exponent), 1 << 10);
  return static_cast<int16_t>((exponent >> 3) + ((127 - 15 - 11) << 7));
}

// A step leaves at most half an ulp in the buffer, or by stochastic rounding the next bf16 value.
template <softhalf_dtype kDtype>
bool ExceedsHalfUlp(const int16_t* weights, const int16_t* carried, size_t count) {
  int16_t excess = 0;
  for (size_t i = 0; i < count; ++i) {
    const int16_t limit = HalfUlp<kDtype>(weights[i], (weights[i] ^ carried[i]) < 0);
    excess = std::max(excess, static_cast<int16_t>((carried[i] & kMagnitude) - limit));
  }
  return excess > 1;
}

bool RoundsToOthers(softhalf_dtype dtype, const int16_t* weights, const float* master,
                    size_t count) {
  int16_t rounded[kBlock];
  const auto args = softhalf_convert_defaults(SOFTHALF_FP32, dtype, count);
  return softhalf_convert(nullptr, &args, master, rounded).code != SOFTHALF_OK ||
         std::memcmp(rounded, weights, count * sizeof *rounded) != 0;
}

bool IsBlockStale(const Operand& weights, const Operand& extra, size_t first) {
  const size_t count = std::min(kBlock, weights.count() - first);
  const int16_t* const own = weights.data<int16_t>() + first;
  if (extra.dtype() == SOFTHALF_FP32) {
    return RoundsToOthers(weights.dtype(), own, extra.data<float>() + first, count);
  }
  const auto exceeds = weights.dtype() == SOFTHALF_BF16 ? ExceedsHalfUlp<SOFTHALF_BF16>
                                                        : ExceedsHalfUlp<SOFTHALF_FP16>;
  return exceeds(own, extra.data<int16_t>() + first, count);
}

struct Search {
  const Operand &weights, &extra;
  size_t tasks;
  std::atomic<bool> found = false;
};

void SearchShare(void* job, size_t task) {
  Search& search = *static_cast<Search*>(job);
  const size_t blocks = (search.weights.count() + kBlock - 1) / kBlock;
  const size_t end = blocks * (task + 1) / search.tasks;
  for (size_t block = blocks * task / search.tasks; block < end && !search.found; ++block) {
    if (IsBlockStale(search.weights, search.extra, block * kBlock)) search.found = true;
  }
}

softhalf_status RunSearch(const softhalf_context* context, Search* search) {
  constexpr size_t kLeastShare = 16 * kBlock;
  search->tasks = std::clamp<size_t>(search->weights.count() / kLeastShare, 1, context->threads);
  if (search->tasks == 1) {
    SearchShare(search, 0);
  } else {
    context->parallel_for(context->pool, search->tasks, SearchShare, search);
  }
  return {SOFTHALF_OK, ""};
}

bool MayBeStale(const Array& weights_array, const Array& extra_array) {
  Call call;
  Operand& weights = call.Input("weights", weights_array);
  Operand& extra = call.Input("extra", extra_array);
  if (!call.IsOnHost()) return true;
  Require(softhalf_dtype_size(weights.dtype()) == 2, "weights", "must have 16 bits");
  Require(extra.dtype() == SOFTHALF_FP32 || extra.dtype() == SOFTHALF_BF16, "extra",
          "must be float32 or bfloat16");
  extra.RequireShape(weights.shape());
  weights.Flat();
  extra.Flat();
  Search search = {weights, extra, 1};
  call.Run<RunSearch>(&search);
  return search.found;
}

}  // namespace

void BindStaleState(nb::module_& module) {
  module.def("_may_be_stale", MayBeStale, "weights"_a, "extra"_a,
             "False only if a step may have left these weights with this master copy, or this\n"
             "Kahan buffer.");
}

}  // namespace softhalf::python
