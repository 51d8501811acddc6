#include <stdio.h>

#include "routine.h"

// Only referred to. Defining it would take over the errors of the program's other BLAS.
extern "C" __attribute__((weak, visibility("default"))) void xerbla_(const char* name,
                                                                     const blasint* position,
                                                                     size_t name_length);

namespace softhalf::cblas {

void Report(const char* name, blasint position) {
  if (xerbla_ != nullptr) return xerbla_(name, &position, strlen(name));
  fprintf(stderr, " ** On entry to %s parameter number %2d had an illegal value\n", name,
          static_cast<int>(position));
}

}  // namespace softhalf::cblas
