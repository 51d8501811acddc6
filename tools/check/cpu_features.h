// What the CPU says that it has, for the first lines of a report.
#ifndef SOFTHALF_TOOLS_CHECK_CPU_FEATURES_H_
#define SOFTHALF_TOOLS_CHECK_CPU_FEATURES_H_

namespace check {

void PrintCpuFeatures();

// Returns false if this CPU cannot run the level.
bool UseLevel(const char* name);

}  // namespace check

#endif  // SOFTHALF_TOOLS_CHECK_CPU_FEATURES_H_
