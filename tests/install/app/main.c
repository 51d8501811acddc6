#include <float.h>
#include <stdio.h>

#include "digests.h"

int main(void) {
#ifndef __FAST_MATH__
  const volatile float smallest_normal = FLT_MIN;
  if (smallest_normal / 2 == 0) {
    puts("a library has turned on flush-to-zero");
    return 1;
  }
#endif
  PrintDigests();
  return 0;
}
