// Moves small 16-bit filters between channels last and channels first. softhalf_copy does that too,
// but its vectors are longer than the nine taps of most filters.
#ifndef SOFTHALF_PYTHON_FILTER_TRANSPOSE_H_
#define SOFTHALF_PYTHON_FILTER_TRANSPOSE_H_

#include <cstddef>
#include <cstdint>

namespace softhalf::python {

// Each of `count` dense matrices of `rows` x `cols` in `from` becomes its dense transpose in `to`.
void TransposeFilters(const uint16_t* from, size_t count, size_t rows, size_t cols, uint16_t* to);

}  // namespace softhalf::python

#endif  // SOFTHALF_PYTHON_FILTER_TRANSPOSE_H_
