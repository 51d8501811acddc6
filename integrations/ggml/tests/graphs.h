// Small ggml graphs, run on the backend that GGML_BACKEND_PATH names.
#ifndef SOFTHALF_GGML_TESTS_GRAPHS_H_
#define SOFTHALF_GGML_TESTS_GRAPHS_H_

#include <gtest/gtest.h>

#include <array>
#include <cstdlib>
#include <random>
#include <string>
#include <vector>

#include "ggml-cpp.h"

class GraphTest : public testing::Test {
 protected:
  using Sizes = std::array<int64_t, GGML_MAX_DIMS>;
  using Floats = std::vector<float>;

  static ggml_backend_reg_t Registry() {
    static const char* const path = std::getenv("GGML_BACKEND_PATH");
    static ggml_backend_reg* const registry = path != nullptr ? ggml_backend_load(path) : nullptr;
    return registry;
  }

  void SetUp() override {
    ASSERT_NE(Registry(), nullptr);
    backend.reset(ggml_backend_dev_init(ggml_backend_reg_dev_get(Registry(), 0), nullptr));
    ggml_log_set([](ggml_log_level, const char* text,
                    void* to) { static_cast<std::string*>(to)->append(text); },
                 &log);
  }

  void TearDown() override { ggml_log_set(nullptr, nullptr); }

  ggml_tensor* Tensor(ggml_type type, const Sizes& sizes, const Floats& values) const {
    ggml_tensor* const tensor = ggml_new_tensor(context, type, GGML_MAX_DIMS, sizes.data());
    if (type == GGML_TYPE_F32) {
      std::copy(values.begin(), values.end(), ggml_get_data_f32(tensor));
    } else {
      ggml_get_type_traits(type)->from_float_ref(values.data(), tensor->data,
                                                 ggml_nelements(tensor));
    }
    return tensor;
  }

  ggml_tensor* Indices(const std::vector<int32_t>& values) const {
    ggml_tensor* const tensor = ggml_new_tensor_1d(context, GGML_TYPE_I32, int64_t(values.size()));
    std::copy(values.begin(), values.end(), static_cast<int32_t*>(tensor->data));
    return tensor;
  }

  // Between -2 and 2, and exact in every format.
  Floats Random(int64_t count) {
    Floats values(count);
    for (float& value : values) value = (static_cast<float>(random() % 255) - 127) / 64;
    return values;
  }

  ggml_tensor* RandomTensor(ggml_type type, const Sizes& sizes) {
    return Tensor(type, sizes, Random(sizes[0] * sizes[1] * sizes[2] * sizes[3]));
  }

  ggml_status Compute(ggml_tensor* result) const {
    ggml_cgraph* const graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);
    return ggml_backend_graph_compute(backend.get(), graph);
  }

  // Of a contiguous f32 tensor.
  static Floats Contents(const ggml_tensor* tensor) {
    return {ggml_get_data_f32(tensor), ggml_get_data_f32(tensor) + ggml_nelements(tensor)};
  }

  Floats Evaluate(ggml_tensor* result) const {
    EXPECT_EQ(Compute(result), GGML_STATUS_SUCCESS) << log;
    return Contents(result);
  }

  const ggml_context_ptr arena{ggml_init({64 << 20, nullptr, false})};
  ggml_context* const context = arena.get();
  ggml_backend_ptr backend;
  std::mt19937 random;
  std::string log;
};

#endif  // SOFTHALF_GGML_TESTS_GRAPHS_H_
