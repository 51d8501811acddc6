#include "core/call.h"

namespace softhalf {

softhalf_status Call::Begin(const softhalf_context* context) {
  level_ = CurrentLevel();
  SOFTHALF_REQUIRE(level_ < SOFTHALF_LEVEL_COUNT, SOFTHALF_UNSUPPORTED,
                   "cpu: lacks instructions that this build of softhalf needs");
  if (context == nullptr) {
    context_ = softhalf_context_defaults();
    return kOk;
  }
  SOFTHALF_REQUIRE_STRUCT(context);
  SOFTHALF_REQUIRE(context->workspace != nullptr || context->workspace_bytes == 0,
                   SOFTHALF_NULL_POINTER, "workspace: is null, but workspace_bytes is not 0");
  SOFTHALF_REQUIRE(context->threads >= 1, SOFTHALF_BAD_VALUE, "threads: must be at least 1");
  context_ = *context;
  // More would overflow a workspace size on a 32-bit CPU.
  if (context_.threads > SOFTHALF_MAX_THREADS) context_.threads = SOFTHALF_MAX_THREADS;
  if (context_.parallel_for == nullptr) context_.threads = 1;
  return kOk;
}

softhalf_status Call::BeginQuery(size_t threads, const softhalf_workspace_size* size) {
  SOFTHALF_TRY(Begin(nullptr));
  SOFTHALF_REQUIRE(threads >= 1, SOFTHALF_BAD_VALUE, "threads: must be at least 1");
  SOFTHALF_REQUIRE(size != nullptr, SOFTHALF_NULL_POINTER, "size: is null");
  context_.threads = threads < SOFTHALF_MAX_THREADS ? threads : SOFTHALF_MAX_THREADS;
  return kOk;
}

}  // namespace softhalf
