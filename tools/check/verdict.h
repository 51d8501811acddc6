// Compares trials with the golden digests, and counts them.
#ifndef SOFTHALF_TOOLS_CHECK_VERDICT_H_
#define SOFTHALF_TOOLS_CHECK_VERDICT_H_

#include "trial.h"

namespace check {

// What is wrong with a finished trial of this case, or null.
const char* Fault(const Case& one, const Trial& trial);

struct Tally {
  // Prints it, and returns the program's exit status.
  int Report() const;

  int passed, failed, skipped;
};

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_VERDICT_H_
