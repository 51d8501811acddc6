#ifndef SOFTHALF_TESTS_INSTALL_DIGESTS_H_
#define SOFTHALF_TESTS_INSTALL_DIGESTS_H_

#include <softhalf/softhalf.h>

SOFTHALF_BEGIN_C

/* Runs GEMM, softmax and an AdamW step on two threads, and prints a digest of each result. If a
 * call fails, it prints the status and exits with 1. */
void PrintDigests(void);

SOFTHALF_END_C

#endif /* SOFTHALF_TESTS_INSTALL_DIGESTS_H_ */
