// A host that does not fit is refused. This program plays such hosts: it loads the backend itself,
// and stands in for some of ggml's functions.
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "ggml-backend.h"

namespace {

enum class Change { kNone, kFewerOps, kMoreOps, kLongerBackend, kLongerTensor, kOtherGraph };
Change change = Change::kNone;

#define REAL(function) reinterpret_cast<decltype(&(function))>(dlsym(RTLD_NEXT, #function))

template <class T>
T* OneWordOn(T* pointer, Change when) {
  using Word = std::conditional_t<std::is_const_v<T>, const uintptr_t, uintptr_t>;
  return reinterpret_cast<T*>(reinterpret_cast<Word*>(pointer) + (change == when ? 1 : 0));
}

// What the backend prints as it refuses this host, or "loaded".
std::string Load(Change wanted) {
  void* const library = dlopen(std::getenv("GGML_BACKEND_PATH"), RTLD_NOW);
  const auto init = reinterpret_cast<ggml_backend_reg_t (*)()>(dlsym(library, "ggml_backend_init"));
  if (init == nullptr) return "no backend";
  change = wanted;
  testing::internal::CaptureStderr();
  const bool is_loaded = init() != nullptr;
  const std::string message = testing::internal::GetCapturedStderr();
  change = Change::kNone;
  return is_loaded ? "loaded" : message;
}

void ExpectRefusal(Change wanted, const char* cause) {
  const std::string message = Load(wanted);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, cause, message);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, ggml_version(), message);
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "SOFTHALF_GGML_SOURCE", message);
}

TEST(FitTest, AcceptsItsOwnHost) { EXPECT_EQ(Load(Change::kNone), "loaded"); }

TEST(FitTest, RefusesOtherNumbers) {
  ExpectRefusal(Change::kFewerOps, "has another number");
  ExpectRefusal(Change::kMoreOps, "has another number");
}

TEST(FitTest, RefusesOtherStructs) {
  ExpectRefusal(Change::kLongerBackend, "struct ggml_backend differs");
  ExpectRefusal(Change::kLongerTensor, "struct ggml_tensor differs");
  ExpectRefusal(Change::kOtherGraph, "its graphs differ");
}

}  // namespace

// An operation comes or goes late in the list, so that only GLU moves.
const char* ggml_op_name(ggml_op op) {
  int number = op;
  if (change == Change::kMoreOps && number > GGML_OP_UNARY) --number;
  if (change == Change::kFewerOps && number > GGML_OP_UNARY) ++number;
  if (number >= GGML_OP_COUNT) std::abort();  // the real one would read past its table
  return REAL(ggml_op_name)(static_cast<ggml_op>(number));
}

ggml_backend_dev_t ggml_backend_get_device(ggml_backend_t backend) {
  return REAL(ggml_backend_get_device)(OneWordOn(backend, Change::kLongerBackend));
}

const char* ggml_get_name(const ggml_tensor* tensor) {
  return OneWordOn(REAL(ggml_get_name)(tensor), Change::kLongerTensor);
}

// Its graphs lack what the backend expects to find in them.
void ggml_build_forward_expand(ggml_cgraph* cgraph, ggml_tensor* tensor) {
  if (change != Change::kOtherGraph) REAL(ggml_build_forward_expand)(cgraph, tensor);
}
