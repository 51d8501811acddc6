#include "peers/onednn.h"

#include <array>

#include "peers/library.h"

namespace bench {
namespace {

// From dnnl_types.h, which need not be installed.
constexpr int kCpu = 1, kInOrder = 1, kBf16 = 2, kF32 = 3, kAnyFormat = 1, kInference = 96,
              kDirect = 1, kQueryWeights = 131;
constexpr int kSource = 1, kDestination = 17, kWeights = 33, kBias = 41;

struct Argument {
  int name;
  void* memory;
};

using Dims = std::array<int64_t, 12>;

// Its objects last as long as the program.
class OneDnn {
 public:
  explicit operator bool() const {
    return library_ && library_.Get<const int*()>("dnnl_version")()[0] >= 3;
  }

  template <class... Arguments>
  void* Create(const char* function, Arguments... arguments) const {
    void* object = nullptr;
    if (library_.Get<int(void**, Arguments...)>(function)(&object, arguments...) == 0)
      return object;
    std::fprintf(stderr, "softhalf-bench: %s failed\n", function);
    std::exit(1);
  }

  void* Describe(const softhalf_tensor& layout, bool any_order = false) const {
    Dims sizes = {}, strides = {};
    std::copy_n(layout.sizes, layout.rank, sizes.begin());
    std::copy_n(layout.strides, layout.rank, strides.begin());
    const int rank = static_cast<int>(layout.rank),
              type = layout.dtype == SOFTHALF_BF16 ? kBf16 : kF32;
    return any_order
               ? Create("dnnl_memory_desc_create_with_tag", rank, sizes.data(), type, kAnyFormat)
               : Create("dnnl_memory_desc_create_with_strides", rank, sizes.data(), type,
                        strides.data());
  }

  const Library& library() const { return library_; }

 private:
  Library library_{"libdnnl.so"};
};

}  // namespace

void AddOneDnnConvolution(std::vector<Contender>& peers, const TensorJob& job, size_t stride,
                          size_t padding, size_t groups) {
  static const OneDnn dnnl;
  if (!dnnl) return;
  static void* const engine = dnnl.Create("dnnl_engine_create", kCpu, size_t{0});
  static void* const stream = dnnl.Create("dnnl_stream_create", engine, kInOrder);
  const Operands operands = job.Make(SOFTHALF_FP32);
  Shape filters(operands[1].layout.sizes, operands[1].layout.sizes + operands[1].layout.rank);
  filters[0] /= groups;
  if (groups > 1) filters.insert(filters.begin(), groups);
  Dims strides, paddings, dilations = {};
  strides.fill(static_cast<int64_t>(stride));
  paddings.fill(static_cast<int64_t>(padding));
  void* const none = nullptr;
  void *const x = dnnl.Describe(operands[0].layout), *const bias =
                                                         dnnl.Describe(operands[2].layout);
  void *const y = dnnl.Describe(operands[3].layout), *const plain = dnnl.Describe(Dense(filters));
  void* const plan =
      dnnl.Create("dnnl_convolution_forward_primitive_desc_create", engine, kInference, kDirect, x,
                  dnnl.Describe(Dense(filters), true), bias, y, strides.data(), dilations.data(),
                  paddings.data(), paddings.data(), none);
  void* const packed = dnnl.library().Get<void*(void*, int, int)>("dnnl_primitive_desc_query_md")(
      plan, kQueryWeights, 0);
  const Array weights(SOFTHALF_BOOL,
                      dnnl.library().Get<size_t(void*)>("dnnl_memory_desc_get_size")(packed));
  const auto memory = [&](void* description, const Array& array) {
    return dnnl.Create("dnnl_memory_create", description, engine, array.data());
  };
  const auto execute =
      dnnl.library().Get<int(void*, void*, int, const Argument*)>("dnnl_primitive_execute");

  const Argument reordering[] = {{kSource, memory(plain, operands[1].values)},
                                 {kDestination, memory(packed, weights)}};
  execute(dnnl.Create("dnnl_primitive_create", dnnl.Create("dnnl_reorder_primitive_desc_create",
                                                           plain, engine, packed, engine, none)),
          stream, 2, reordering);
  const std::array<Argument, 4> arguments = {{{kSource, memory(x, operands[0].values)},
                                              {kWeights, reordering[1].memory},
                                              {kBias, memory(bias, operands[2].values)},
                                              {kDestination, memory(y, operands[3].values)}}};
  const auto run = [execute, arguments, weights,
                    primitive = dnnl.Create("dnnl_primitive_create", plan)] {
    execute(primitive, stream, 4, arguments.data());
  };
  peers.push_back({"oneDNN fp32", run, job.Check(operands), job.work});
}

GemmPeer OneDnnBf16() {
  const auto prepare = [](const GemmShape& shape, void* a, void* b,
                          float* c) -> std::function<void()> {
    static const OneDnn dnnl;
    if (!dnnl) return nullptr;
    void* const engine = dnnl.Create("dnnl_engine_create", kCpu, size_t{0});
    void* const stream = dnnl.Create("dnnl_stream_create", engine, kInOrder);
    const auto matrix = [&](softhalf_dtype dtype, size_t rows, size_t cols, bool is_transposed) {
      return dnnl.Describe(
          {dtype, 2, {rows, cols}, {is_transposed ? 1 : cols, is_transposed ? rows : 1}});
    };
    void* const none = nullptr;
    void* const left = matrix(SOFTHALF_BF16, shape.m, shape.k, shape.transposed_a);
    void* const right = matrix(SOFTHALF_BF16, shape.k, shape.n, shape.transposed_b);
    void* const result = matrix(SOFTHALF_FP32, shape.m, shape.n, false);
    void* const primitive = dnnl.Create(
        "dnnl_primitive_create",
        dnnl.Create("dnnl_matmul_primitive_desc_create", engine, left, right, none, result, none));
    const auto memory = [&](void* description, void* data) {
      return dnnl.Create("dnnl_memory_create", description, engine, data);
    };
    const std::array<Argument, 3> arguments = {{{kSource, memory(left, a)},
                                                {kWeights, memory(right, b)},
                                                {kDestination, memory(result, c)}}};
    return [=, execute = dnnl.library().Get<int(void*, void*, int, const Argument*)>(
                   "dnnl_primitive_execute")] { execute(primitive, stream, 3, arguments.data()); };
  };
  return {"oneDNN bf16", SOFTHALF_BF16, prepare};
}

}  // namespace bench
