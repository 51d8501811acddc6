// An activation of a 16-bit x has only 65536 results, and looking one up is several times quicker
// than computing it. The kernels fill the tables on first use, so the bits are theirs.
#ifndef SOFTHALF_PYTHON_OPERATORS_ACTIVATION_TABLES_H_
#define SOFTHALF_PYTHON_OPERATORS_ACTIVATION_TABLES_H_

#include "operators/call.h"

namespace softhalf::python::operators {

// y = function(x), or with a dy, dy * function'(x). False, with nothing done, unless the function
// is a smooth one, and the tensors have 16 bits, lie alike without gaps, and are large enough to
// repay a table's cache misses.
bool ActivateByTable(Call& call, softhalf_function function, const Tensor& x, const Tensor& dy,
                     const Tensor& y);

}  // namespace softhalf::python::operators

#endif  // SOFTHALF_PYTHON_OPERATORS_ACTIVATION_TABLES_H_
