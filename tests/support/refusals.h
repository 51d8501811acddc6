// For the rules of one operation; harness/mistakes.cc breaks those that all share. A bad call gives
// a status and a text that starts with the argument's name, and writes nothing.
#ifndef SOFTHALF_TESTS_SUPPORT_REFUSALS_H_
#define SOFTHALF_TESTS_SUPPORT_REFUSALS_H_

#include "softhalf/softhalf.hpp"
#include "support/harness.h"

namespace test {

constexpr softhalf_dtype kBf16 = SOFTHALF_BF16;
constexpr size_t kHuge = SIZE_MAX / 2 + 2;

class Arguments : public testing::Test {
 protected:
  // Each slot is room for one operand, and holds small finite numbers in every type.
  static constexpr size_t kSlotBytes = 1024;
  char* Slot(size_t index) { return &memory_[index * kSlotBytes]; }

  // Runs `call` as it is, which must succeed, and then after each change, which must be refused.
  template <class Call>
  struct Refusal {
    softhalf_code code;
    std::string argument;
    std::function<void(Call&)> change;
  };

  template <class Call>
  void ExpectRefusals(const Call& valid, const std::vector<Refusal<Call>>& refusals) {
    ASSERT_TRUE(Ok(Call(valid)()));
    for (size_t i = 0; i < refusals.size(); ++i) {
      Reset();
      Call call = valid;
      refusals[i].change(call);
      const std::vector<char> before = memory_;
      EXPECT_TRUE(Refused(call(), refusals[i].code, refusals[i].argument + ": ")) << "case " << i;
      EXPECT_TRUE(memory_ == before) << "case " << i;
    }
  }

  void Reset() { std::fill(memory_.begin(), memory_.end(), 0x3C); }

  std::vector<char> memory_ = std::vector<char>(8 * kSlotBytes, 0x3C);
};

// A case whose change is a statement on the call `c`.
#define REFUSE(code, argument, ...) {SOFTHALF_##code, argument, [&](Call& c) { __VA_ARGS__; }}

// The same through the C++ functions, on matrices of ones, each in memory of its own.
class CppArguments : public testing::Test {
 protected:
  using View = softhalf::View<float>;

  View Matrix(size_t rows, size_t cols) {
    memory_.emplace_back(rows * cols, 1.0f);
    return {memory_.back().data(), rows, cols};
  }

  testing::AssertionResult Refused(softhalf::Status status, softhalf_code code,
                                   const std::string& name) const {
    for (const std::vector<float>& values : memory_) {
      if (values != std::vector<float>(values.size(), 1))
        return testing::AssertionFailure() << "wrote";
    }
    return test::Refused({status.code(), status.message()}, code, name + ": ");
  }

  std::vector<std::vector<float>> memory_;
  const View x_ = Matrix(2, 4), y_ = Matrix(2, 4), z_ = Matrix(2, 4);
  const View row_ = Matrix(1, 4), odd_ = Matrix(2, 3), table_ = Matrix(3, 4);
  float* const statistics_ = Matrix(2, SOFTHALF_NORM_STATISTICS).data();
};

}  // namespace test

#endif  // SOFTHALF_TESTS_SUPPORT_REFUSALS_H_
