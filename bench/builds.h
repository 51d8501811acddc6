// The timed calls go to this build of softhalf or, in a baseline's turn, to another one.
#ifndef SOFTHALF_BENCH_BUILDS_H_
#define SOFTHALF_BENCH_BUILDS_H_

#include "comparison.h"
#include "softhalf/softhalf.h"

#define BENCH_FOR_EACH_CALL(MACRO) \
  MACRO(add)                       \
  MACRO(attention)                 \
  MACRO(attention_backward)        \
  MACRO(cap_level)                 \
  MACRO(convert)                   \
  MACRO(gemm)                      \
  MACRO(layer_norm)                \
  MACRO(optimizer_step)            \
  MACRO(rms_norm)                  \
  MACRO(softmax)

namespace bench {

struct Build {
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a name
#define BENCH_AS_MEMBER(name) decltype(&softhalf_##name) name = softhalf_##name;
  BENCH_FOR_EACH_CALL(BENCH_AS_MEMBER)
};

// The one whose turn it is.
inline const Build* build = nullptr;

// Sets `build`, and loads the baseline from a shared library unless its path is empty. Returns
// false if that fails.
bool LoadBuilds(const std::string& baseline_path);

// If there is a baseline, makes it the contest's only peer, on the same buffers as ours.
void FaceBaseline(Contest& contest);

}  // namespace bench

#endif  // SOFTHALF_BENCH_BUILDS_H_
