// The quick test that lets an optimizer check its master copy or Kahan buffer before every step.
#include <algorithm>
#include <atomic>
#include <cstring>

#include "bindings.h"
#include "sweep.h"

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

struct Search {
  Sweep sweep;
  softhalf_dtype weight_dtype = SOFTHALF_NONE, extra_dtype = SOFTHALF_NONE;
};

// One span of a search, in shares for the threads.
struct Shares {
  const Search& search;
  const Sweep::Span& span;
  size_t tasks;
  std::atomic<bool>& found;
};

bool IsBlockStale(const Search& search, const Sweep::Span& span, size_t first) {
  const size_t count = std::min(kBlock, span.count - first);
  const int16_t* const own = static_cast<int16_t*>(span.data[0]) + first;
  if (search.extra_dtype == SOFTHALF_FP32) {
    const float* const master = static_cast<float*>(span.data[1]) + first;
    return RoundsToOthers(search.weight_dtype, own, master, count);
  }
  const auto exceeds = search.weight_dtype == SOFTHALF_BF16 ? ExceedsHalfUlp<SOFTHALF_BF16>
                                                            : ExceedsHalfUlp<SOFTHALF_FP16>;
  return exceeds(own, static_cast<int16_t*>(span.data[1]) + first, count);
}

void SearchShare(void* job, size_t task) {
  const auto& [search, span, tasks, found] = *static_cast<Shares*>(job);
  const size_t blocks = (span.count + kBlock - 1) / kBlock;
  const size_t end = blocks * (task + 1) / tasks;
  for (size_t block = blocks * task / tasks; block < end && !found; ++block) {
    if (IsBlockStale(search, span, block * kBlock)) found = true;
  }
}

bool RunSearch(const softhalf_context& context, Search& search) {
  constexpr size_t kLeastShare = 16 * kBlock;
  std::atomic<bool> found = false;
  search.sweep.Run(context, [&](const softhalf_context& threads, const Sweep::Span& span) {
    const size_t tasks = std::clamp<size_t>(span.count / kLeastShare, 1, threads.threads);
    Shares shares = {search, span, tasks, found};
    if (tasks == 1) {
      SearchShare(&shares, 0);
    } else {
      threads.parallel_for(threads.pool, tasks, SearchShare, &shares);
    }
    return softhalf_status{SOFTHALF_OK, ""};
  });
  return found;
}

std::vector<bool> MayBeStale(const std::vector<std::pair<nb::handle, nb::handle>>& pairs) {
  std::vector<Search> searches(pairs.size());
  for (size_t i = 0; i < pairs.size(); ++i) {
    auto& [sweep, weight_dtype, extra_dtype] = searches[i];
    weight_dtype = sweep.Add("weight", pairs[i].first, Sweep::kRead);
    extra_dtype = sweep.Add("extra", pairs[i].second, Sweep::kRead);
    Require(weight_dtype != SOFTHALF_FP32, "weight", "must have 16 bits");
    Require(extra_dtype == SOFTHALF_FP32 || extra_dtype == SOFTHALF_BF16, "extra",
            "must be float32 or bfloat16");
    sweep.Plan(Sweep::kAnyOrder);
  }
  std::vector<bool> verdicts;
  RunEach(searches, [&](const softhalf_context& context, Search& search) {
    verdicts.push_back(RunSearch(context, search));
  });
  return verdicts;
}

}  // namespace

void BindStaleState(nb::module_& module) {
  module.def("_may_be_stale", MayBeStale, "pairs"_a,
             "For each weight with its master copy or Kahan buffer: False only if a step may have\n"
             "left the two as they are.");
}

}  // namespace softhalf::python
