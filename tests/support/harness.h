// Runs tests at each instruction level.
#ifndef SOFTHALF_TESTS_SUPPORT_HARNESS_H_
#define SOFTHALF_TESTS_SUPPORT_HARNESS_H_

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "softhalf/softhalf.h"
#include "support/tensor.h"

namespace test {

constexpr softhalf_dtype kHalves[] = {SOFTHALF_BF16, SOFTHALF_FP16};
constexpr softhalf_dtype kFloats[] = {SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32};

testing::AssertionResult Ok(softhalf_status status);
// Whether it has this code, and a message that starts so.
testing::AssertionResult Refused(softhalf_status status, softhalf_code code,
                                 std::string_view start);

// Whether a level builds kernels of its own for the family in whose folder `file` lies, or for a
// file outside tests/ops/, for any family.
bool Builds(const std::string& level, const std::string& file);
std::vector<std::string> LevelsFor(const std::string& file);

// Caps the level, and returns false if this CPU cannot run it.
bool UseLevel(const std::string& level);

// Like TEST, but named Suite.Name/<level> for each of LevelsFor this file. It skips, visibly, one
// that this CPU cannot run. TEST_P would take twice as long to compile.
#define TEST_AT_EACH_LEVEL(Suite, Name)                                                       \
  void Suite##Name();                                                                         \
  const bool k##Suite##Name = AddAtEachLevel(#Suite, #Name, __FILE__, __LINE__, Suite##Name); \
  void Suite##Name()
bool AddAtEachLevel(const char* suite, const char* name, const char* file, int line,
                    void (*body)());

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_HARNESS_H_
