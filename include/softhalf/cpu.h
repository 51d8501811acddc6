/* Which code runs. A build has one port, and a port has one or more instruction levels. All give
 * the same bits. */
#ifndef SOFTHALF_CPU_H_
#define SOFTHALF_CPU_H_

#include "softhalf/base.h"

SOFTHALF_BEGIN_C

/* The port of this build, such as "x86" or "generic". */
SOFTHALF_API const char* softhalf_port(void);

/* The level that calls use, such as "avx2". Null if this CPU can run none of the build's levels,
 * and then every operation returns SOFTHALF_UNSUPPORTED. */
SOFTHALF_API const char* softhalf_level(void);

/* The levels of this build, from the oldest at index 0. Null past the last. */
SOFTHALF_API const char* softhalf_level_name(size_t index);

/* Makes later calls, in the whole process, use the level `name` if this CPU can run it, and
 * otherwise the best older one. Null lifts the cap, and a name that the build lacks is
 * SOFTHALF_BAD_VALUE. Meant for tests and benchmarks; safe while calls run. */
SOFTHALF_API softhalf_status softhalf_cap_level(const char* name);

SOFTHALF_END_C

#endif /* SOFTHALF_CPU_H_ */
