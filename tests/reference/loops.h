// The reference for bits: each operation as plain scalar loops, which share only lib/spec/ with the
// library. reference::f takes the arguments of softhalf_f, which must be valid, without the context
// and with the struct by reference. It need not work in place.
#ifndef SOFTHALF_TESTS_REFERENCE_LOOPS_H_
#define SOFTHALF_TESTS_REFERENCE_LOOPS_H_

#include "softhalf/softhalf.h"

namespace reference {

// For loops that serve two operations, and take a choice after the struct.
template <auto kLoops, bool kIsSecond>
inline constexpr auto kVariant =
    [](const auto& args, auto... buffers) { kLoops(args, kIsSecond, buffers...); };

}  // namespace reference

#endif  // SOFTHALF_TESTS_REFERENCE_LOOPS_H_
