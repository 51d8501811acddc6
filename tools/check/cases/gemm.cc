// GEMM. Changing a case changes its digest.
#include "trial.h"

namespace check {
namespace {

// `variant` picks the transposes, the type of A and C, packing, and the last steps.
void Gemm(Trial& trial, size_t batch, size_t m, size_t n, size_t k, softhalf_dtype dtype,
          unsigned variant) {
  const softhalf_dtype a_dtype = variant % 5 == 4 ? kFloats[variant % 3] : dtype;
  const auto layout = [](softhalf_dtype type, size_t count, size_t rows, size_t cols, bool flip) {
    return flip ? softhalf_transposed(
                      softhalf_matrices(type, count, cols, rows))  // NOLINT(*-call-argument)
                : softhalf_matrices(type, count, rows, cols);
  };
  const bool packed = variant % 3 == 2 && !IsOnDevice();
  const size_t size = softhalf_dtype_size(dtype);
  if (!trial.Reserve(4 * batch * m * (k + n) + size * k * n + 2 * n + 128 +
                     (packed ? size * k * (n + 31) : 0)))
    return;
  const Tensor a = trial.Random(layout(a_dtype, batch, m, k, (variant & 2) != 0));
  const Tensor b = trial.Random(layout(dtype, 1, k, n, (variant & 1) != 0));
  // Most results are fp32, which hides no difference in the sums.
  const Tensor c =
      trial.Random(layout(variant % 4 == 3 ? dtype : kFloats[2], batch, m, n, variant % 7 == 6));
  const Tensor bias = trial.Random(Flat(variant % 2 == 1 ? SOFTHALF_BF16 : SOFTHALF_NONE, n));
  softhalf_gemm_args args = softhalf_gemm_defaults(a.layout, b.layout, c.layout);
  args.bias = bias.layout;
  if (variant % 4 == 1) {
    args.alpha = -0.7f;
    args.beta = 1.3f;
  }
  void* weights = b.data;
  if (packed) {
    const size_t bytes = 64 + size * k * ((n + 31) / 32 * 32);
    weights = trial.Zeros(Flat(dtype, bytes / size)).data;
    trial.Expect(CPU_OPERATION(pack)(trial.context(), &b.layout, b.data, weights, bytes));
    args.flags = SOFTHALF_PACKED_B;
  }
  trial.Expect(OPERATION(gemm)(trial.context(), &args, a.data, weights, bias.data, c.data));
  trial.Absorb(c);
}

template <size_t kBatch, size_t kM, size_t kN, size_t kK, unsigned kVariants>
void Gemms(Trial& trial) {
  for (unsigned variant = 0; variant < kVariants; ++variant) {
    for (const softhalf_dtype dtype : kFloats) {
      if (dtype != SOFTHALF_FP32 || variant % 3 != 2)
        Gemm(trial, kBatch, kM, kN, kK, dtype, variant);
    }
  }
}

void GemmOfEachHeight(Trial& trial) {
  for (unsigned m = 1; m <= 13; ++m) {
    for (unsigned variant = 0; variant < 3; ++variant)
      Gemm(trial, 1, m, 19, 21, kFloats[m % 2], variant);
  }
}

void GemmActivation(Trial& trial) {
  ForEachTypePair(trial, [&](softhalf_dtype dtype, softhalf_dtype result) {
    const Tensor a = trial.Random(softhalf_matrix(dtype, kRows, 9)),
                 b = trial.Random(softhalf_matrix(dtype, 9, kCols));
    const Tensor c = trial.Random(Rows(result));
    softhalf_gemm_args args = softhalf_gemm_defaults(a.layout, b.layout, c.layout);
    args.beta = dtype == result ? 0 : 0.5f;
    trial.Expect(OPERATION(gemm_activation)(trial.context(), &args, SOFTHALF_GELU, a.data, b.data,
                                            nullptr, c.data));
    trial.Absorb(c);
  });
}

// One call of Multiply. An order is that of a matrix in memory.
enum Order { kRowMajor, kColumnMajor, kPacked };
struct Product {
  size_t m, n, k;
  softhalf_dtype a, b, c = SOFTHALF_FP32;
  Order a_order = kRowMajor, b_order = kRowMajor, c_order = kRowMajor;
  size_t a_gap = 0;  // the columns of A that are left out
  size_t a_batch = 1, b_batch = 1, batch = 1;
  softhalf_layout bias = {};
  float alpha = 1, beta = 0;
  softhalf_flags flags = 0;
  softhalf_function function = 0;
  bool is_serial = false;  // so that the product is not cut into pieces
};

void Multiply(Trial& trial, const Product& p) {
  const auto bytes = [](softhalf_dtype dtype, size_t count) {
    return softhalf_dtype_size(dtype) * count + 16;
  };
  const bool packs = p.b_order == kPacked && !IsOnDevice();
  const size_t packed_bytes = packs ? 64 + bytes(p.b, p.b_batch * p.k * ((p.n + 31) / 32 * 32)) : 0;
  if (!trial.Reserve(bytes(p.a, p.a_batch * p.m * (p.k + p.a_gap)) +
                     bytes(p.b, p.b_batch * p.k * p.n) + bytes(p.c, p.batch * p.m * p.n) +
                     packed_bytes + 16 +
                     bytes(p.bias.dtype, p.bias.batch * p.bias.rows * p.bias.cols))) {
    return;
  }
  // Where tiny results are cut, about half of them are.
  const auto draw = [&](softhalf_dtype dtype, size_t batch, size_t rows, size_t cols, Order order) {
    softhalf_layout layout = softhalf_matrices(dtype, batch, rows, cols);
    if (order == kColumnMajor) layout = {dtype, batch, rows, cols, rows * cols, 1, rows};
    const int top = p.flags != 0 && dtype != SOFTHALF_FP16 ? -26 : 0;
    return trial.Random(layout, top - 6, top);
  };
  Tensor a = draw(p.a, p.a_batch, p.m, p.k + p.a_gap, p.a_order);
  a.layout.cols = p.k;
  const Tensor b = draw(p.b, p.b_batch, p.k, p.n, p.b_order);
  const Tensor c = draw(p.c, p.batch, p.m, p.n, p.c_order), bias = trial.Random(p.bias);
  softhalf_gemm_args args = {sizeof args, p.alpha,  p.beta,   p.flags,
                             a.layout,    b.layout, c.layout, bias.layout};
  void* weights = b.data;
  if (packs) {
    weights = trial.Zeros(Flat(SOFTHALF_BOOL, packed_bytes)).data;
    trial.Expect(CPU_OPERATION(pack)(trial.context(), &b.layout, b.data, weights, packed_bytes));
    args.flags |= SOFTHALF_PACKED_B;
  }
  const softhalf_context* context = p.is_serial ? trial.SerialContext() : trial.context();
  trial.Expect(p.function == 0 ? OPERATION(gemm)(context, &args, a.data, weights, bias.data, c.data)
                               : OPERATION(gemm_activation)(context, &args, p.function, a.data,
                                                            weights, bias.data, c.data));
  trial.Absorb(c);
}

void DrawOrders(Trial& trial, Product& p) {
  for (Order* order : {&p.a_order, &p.b_order, &p.c_order})
    *order = trial.Pick({kRowMajor, kColumnMajor});
}

// Each side fits a vector, and all three types are one.
void GemmInRegisters(Trial& trial) {
  for (size_t i = 0; i < 400; ++i) {
    const softhalf_dtype dtype = kFloats[i % 2];
    const size_t most = i % 4 < 2 ? 4 : 8;
    Product p = {
        trial.From1To(most), trial.From1To(most), trial.From1To(most), dtype, dtype, dtype};
    DrawOrders(trial, p);
    Multiply(trial, p);
  }
}

void GemmOptions(Trial& trial) {
  for (size_t i = 0; i < 400; ++i) {
    const size_t most = trial.Pick({1, 3, 10});
    Product p = {trial.From1To(most), trial.From1To(11), trial.From1To(most + 1) - 1,
                 trial.AnyFloat(),    trial.AnyFloat(),  trial.AnyFloat()};
    DrawOrders(trial, p);
    if (trial.OneIn(4)) p.b_order = kPacked;
    p.a_gap = trial.Pick({0, 0, 3});
    p.batch = trial.From1To(3);
    p.a_batch = trial.OrOne(p.batch);
    p.b_batch = trial.OrOne(p.batch);
    const size_t bias[] = {trial.OrOne(p.batch), trial.OrOne(p.m), trial.OrOne(p.n)};
    if (trial.OneIn(2)) p.bias = softhalf_matrices(trial.AnyFloat(), bias[0], bias[1], bias[2]);
    p.alpha = trial.Pick({1.0f, 1.0f, -0.7f, 0.0f});
    p.beta = trial.Pick({0.0f, 0.0f, 1.3f});
    p.flags = trial.AnyOf(SOFTHALF_FLUSH_TINY);
    // SiLU of such tiny values would leave fp32's normal range.
    p.function =
        trial.Pick<softhalf_function>({0, 0, p.flags != 0 ? SOFTHALF_RELU : SOFTHALF_SILU});
    Multiply(trial, p);
  }
}

// There is a kernel for each number of rows, type and order of B, with exact products or not.
void GemvKernels(Trial& trial) {
  for (const softhalf_dtype dtype : kFloats) {
    for (const Order order : {kRowMajor, kColumnMajor, kPacked}) {
      const auto multiply = [&](size_t m, size_t n, size_t k, softhalf_dtype a_dtype) {
        Multiply(trial, {m, n, k, a_dtype, dtype, SOFTHALF_FP32, kRowMajor, order});
      };
      for (const softhalf_dtype a_dtype : {dtype, kFloats[2]}) {
        for (size_t m = 1; m <= 8; ++m) multiply(m, m <= 2 ? 67 : 19, m <= 2 ? 272 : 147, a_dtype);
        if (dtype == SOFTHALF_FP32) break;
      }
      multiply(1, 261, 144, dtype);
      multiply(23, 37, 300, dtype);
    }
  }
}

// A strip of each height, then a deep product, and then a tall transposed A.
void GemmBlocks(Trial& trial) {
  for (size_t m = 33; m <= 56; ++m)
    Multiply(trial, {m, 35, 5, kFloats[m < 45 ? m % 2 : 2], kFloats[m % 2]});
  for (const softhalf_dtype dtype : kFloats) Multiply(trial, {35, 20, 530, dtype, dtype, dtype});
  Multiply(trial, {515, 260, 5, SOFTHALF_BF16, SOFTHALF_FP16, SOFTHALF_FP32, kColumnMajor});
}

// [N,K] weights that are much larger than A. The last has several slabs of K.
void GemmOfLargeWeights(Trial& trial) {
  const auto multiply = [&](size_t m, size_t n, size_t k, softhalf_dtype dtype) {
    Product p = {m, n, k, dtype, dtype, SOFTHALF_FP32, kRowMajor, kColumnMajor};
    p.is_serial = true;
    Multiply(trial, p);
  };
  for (size_t i = 0; i < 12; ++i) multiply(9, 73 + i, i % 4 == 0 ? 165 : 37, kFloats[i / 2 % 2]);
  multiply(53, 427, 107, SOFTHALF_FP16);
  multiply(17, 137, 2750, SOFTHALF_BF16);
}

// Enough work for several tasks, of which one may get no rows.
void GemmInTasks(Trial& trial) {
  Multiply(trial, {130, 150, 150, SOFTHALF_BF16, SOFTHALF_BF16});
  Multiply(trial, {1, 32, 13000, SOFTHALF_FP16, SOFTHALF_FP16});
}

// Small, or with a short K, and all in one 16-bit type. The last ones take several blocks.
void GemmDirect(Trial& trial) {
  for (size_t i = 0; i < 44; ++i) {
    const softhalf_dtype dtype = kFloats[i % 2];
    Product p = {trial.From1To(11), 7 + trial.From1To(25), trial.From1To(40), dtype, dtype, dtype};
    if (i >= 40) p = {i < 42 ? size_t{97} : 5, i < 42 ? size_t{41} : 323, 16, dtype, dtype, dtype};
    DrawOrders(trial, p);
    p.c_order = kRowMajor;
    if (trial.OneIn(2)) p.bias = Flat(dtype, p.n);
    Multiply(trial, p);
  }
}

// The largest that the direct path takes, which a small stack holds only in pieces.
void GemmDirectLimit(Trial& trial) {
  for (const softhalf_dtype dtype : {SOFTHALF_BF16, SOFTHALF_FP16})
    Multiply(trial, {32, 32, 64, dtype, dtype, dtype});
}

// Few results in each product: batches of those, and then single ones with a long K.
void GemmAcross(Trial& trial) {
  for (size_t i = 0; i < 36; ++i) {
    const bool is_long = i >= 24;
    const softhalf_dtype dtype = kFloats[i % 3];
    Product p = {trial.From1To(3), trial.From1To(3), trial.From1To(i % 4 == 0 ? 300 : 20), dtype,
                 dtype};
    DrawOrders(trial, p);
    if (is_long) p.k = 4096 + trial.From1To(400);
    if (i >= 30)
      p = {1,           trial.Pick<size_t>({1, 5}), p.k, dtype, dtype, SOFTHALF_FP32, kRowMajor,
           kColumnMajor};
    if (!is_long) p.a_batch = p.b_batch = p.batch = 8 + trial.From1To(p.k > 20 ? 30 : 140);
    if (trial.OneIn(2)) p.bias = softhalf_matrices(dtype, trial.OrOne(p.batch), 1, p.n);
    Multiply(trial, p);
  }
}

// A few rows by a long B with short, dense rows.
void GemmNarrow(Trial& trial) {
  for (size_t i = 0; i < 16; ++i) {
    const softhalf_dtype dtype = kFloats[i % 2];
    Multiply(trial,
             {1 + i / 2, 1 + trial.From1To(i % 4 < 2 ? 3 : 7), 1024 + trial.From1To(400), dtype,
              dtype, SOFTHALF_FP32, trial.OneIn(2) ? kRowMajor : kColumnMajor, kRowMajor});
  }
}

// One row by dense [N,K] weights. The last has more columns than are finished at once.
void GemmDecoding(Trial& trial) {
  for (size_t i = 0; i < 8; ++i) {
    const softhalf_dtype dtype = kFloats[i % 2];
    const size_t n = i < 6 ? 23 + trial.From1To(50) : 389,
                 k = i < 6 ? 16 * (7 + trial.From1To(20)) : 128;
    Product p = {1, n, k, dtype, dtype, SOFTHALF_FP32, kRowMajor, kColumnMajor};
    p.is_serial = true;
    Multiply(trial, p);
  }
}

}  // namespace

const Case gemm_cases[] = {
    {"gemm/tiny", Gemms<2, 3, 5, 7, 15>},
    {"gemm/each-height", GemmOfEachHeight},
    {"gemm/two-runs", Gemms<1, 2, 9, 131, 2>},
    {"gemm/one-row", Gemms<1, 1, 77, 555, 3>},
    {"gemm/few-rows", Gemms<1, 7, 45, 270, 3>},
    {"gemm/large", Gemms<1, 35, 213, 290, 1>},
    {"gemm/transposes", Gemms<1, 35, 29, 135, 7>},
    {"gemm/activation", GemmActivation},
    {"gemm/in-registers", GemmInRegisters},
    {"gemm/options", GemmOptions},
    {"gemm/gemv-kernels", GemvKernels},
    {"gemm/blocks", GemmBlocks},
    {"gemm/large-weights", GemmOfLargeWeights},
    {"gemm/tasks", GemmInTasks},
    {"gemm/direct", GemmDirect},
    {"gemm/direct-limit", GemmDirectLimit},
    {"gemm/across", GemmAcross},
    {"gemm/narrow", GemmNarrow},
    {"gemm/decoding", GemmDecoding},
    {nullptr, nullptr},
};

}  // namespace check
