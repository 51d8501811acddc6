// What a call holds while it runs: its floating-point mode, its context and its level.
#ifndef SOFTHALF_CORE_CALL_H_
#define SOFTHALF_CORE_CALL_H_

#include "core/status.h"
#include "levels.h"
#include "port.h"
#include "softhalf/softhalf.h"

namespace softhalf {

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

#endif  // SOFTHALF_CORE_CALL_H_
