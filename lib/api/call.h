// What every entry point does around its operation.
#ifndef SOFTHALF_API_CALL_H_
#define SOFTHALF_API_CALL_H_

#include "check/arguments.h"
#include "ops/operations.h"
#include "port.h"
#include "simd/compiler.h"

// An operation at the call's level. Each use has its own table, so the linker can drop unused ones.
#define SOFTHALF_ADDRESS_AT(level, operation) &::softhalf::level::operation,
#define SOFTHALF_AT_LEVEL(call, operation)                                               \
  [](size_t level) {                                                                     \
    static constexpr decltype(&::softhalf::SOFTHALF_FIRST_LEVEL::operation) kTable[] = { \
        SOFTHALF_FOR_EACH_LEVEL(SOFTHALF_ADDRESS_AT, operation)};                        \
    return kTable[SOFTHALF_LEVEL_COUNT == 1 ? 0 : level];                                \
  }((call).level())

namespace softhalf {

// More would overflow a workspace size on a 32-bit CPU, and no operation would gain from them.
constexpr size_t kMostThreads = SOFTHALF_MAX_THREADS;

// The index of the level in use, or SOFTHALF_LEVEL_COUNT if this CPU can run none.
size_t CurrentLevel();

// Sets the default floating-point mode for as long as it lives. It comes first in an entry point,
// because even comparing a NaN can trap in the caller's mode.
class Call {
 public:
  // Checks the context, which may be null, and finds the level.
  softhalf_status Begin(const softhalf_context* context);
  // The same for a workspace query.
  softhalf_status BeginQuery(size_t threads, const softhalf_workspace_size* size);

  // Has one thread if it has no parallel_for.
  const softhalf_context& context() const { return context_; }
  size_t level() const { return level_; }

 private:
  port::FpMode mode_;
  softhalf_context context_;
  size_t level_;
};

}  // namespace softhalf

#endif  // SOFTHALF_API_CALL_H_
