// PyTorch's own threads: a second pool would fight those for the cores.
#ifndef SOFTHALF_PYTHON_TORCH_THREADS_H_
#define SOFTHALF_PYTHON_TORCH_THREADS_H_

#include "softhalf/context.h"

namespace softhalf::python {

// Finds them through the stable C ABI of the PyTorch that has been imported, or throws ImportError.
// It needs the GIL.
void LoadTorchThreads();

// After that, on any thread.
void LendTorchThreads(softhalf_context& context);

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_TORCH_THREADS_H_
