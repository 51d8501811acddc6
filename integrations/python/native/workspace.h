// The workspace of the calling thread.
#ifndef SOFTHALF_PYTHON_WORKSPACE_H_
#define SOFTHALF_PYTHON_WORKSPACE_H_

#include <memory>

#include "softhalf/context.h"

namespace softhalf::python {

// Enough for any call on the context's threads. Pages that no call touches cost nothing.
inline void LendWorkspace(softhalf_context& context) {
  thread_local std::unique_ptr<char[]> workspace;
  thread_local size_t capacity = 0;
  context.workspace_bytes = context.threads * SOFTHALF_MAX_WORKSPACE_PER_THREAD;
  if (capacity < context.workspace_bytes) {
    workspace.reset(new char[context.workspace_bytes]);
    capacity = context.workspace_bytes;
  }
  context.workspace = workspace.get();
}

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_WORKSPACE_H_
