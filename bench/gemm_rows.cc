#include "comparison.h"
#include "data.h"
#include "peers.h"

namespace bench {
namespace {

struct Operands {
  GemmShape shape;
  Array a, b, c;
  softhalf_gemm_args args;

  Operands(const GemmShape& s, softhalf_dtype dtype)
      : shape(s),
        a(Array::Random(dtype, s.m * s.k)),
        b(Array::Random(dtype, s.k * s.n)),
        c(dtype, s.m * s.n),
        args(softhalf_gemm_defaults(
            s.transposed_a ? softhalf_transposed(softhalf_matrix(dtype, s.k, s.m))
                           : softhalf_matrix(dtype, s.m, s.k),
            s.transposed_b ? softhalf_transposed(softhalf_matrix(dtype, s.n, s.k))
                           : softhalf_matrix(dtype, s.k, s.n),
            softhalf_matrix(dtype, s.m, s.n))) {}

  double Flops() const {
    return 2.0 * static_cast<double>(shape.m * shape.n) * static_cast<double>(shape.k);
  }

  // Samples the result, from its last element back.
  bool IsRight(double floor = -HUGE_VAL) const {
    for (size_t sample = 0; sample < 64; ++sample) {
      const size_t i = shape.m - 1 - sample * 37 % shape.m;
      const size_t j = shape.n - 1 - sample * 1009 % shape.n;
      double exact = 0;
      for (size_t k = 0; k < shape.k; ++k) {
        exact += a[i * args.a.row_stride + k * args.a.col_stride] *
                 b[k * args.b.row_stride + j * args.b.col_stride];
      }
      exact = std::max(exact, floor);
      if (!Near(c[i * shape.n + j], exact, 0x1p-8 * std::abs(exact) + 1e-3)) return false;
    }
    return true;
  }
};

Contender Ours(const GemmShape& shape, softhalf_dtype dtype, bool packed,
               const softhalf_context* context) {
  const Operands operands(shape, dtype);
  softhalf_gemm_args args = operands.args;
  Array b = operands.b;
  if (packed) {
    size_t bytes = 0;
    Require(softhalf_packed_size(&args.b, &bytes));
    b = Array(SOFTHALF_BOOL, bytes);
    Require(softhalf_pack(context, &args.b, operands.b.data(), b.data(), bytes));
    args.flags |= SOFTHALF_PACKED_B;
  }
  return {NameOf(dtype),
          [=] {
            Require(softhalf_gemm(context, &args, operands.a.data(), b.data(), nullptr,
                                  operands.c.data()));
          },
          [=] { return operands.IsRight(); }, operands.Flops()};
}

std::string NameOf(const GemmShape& shape, const std::string& form) {
  return "gemm/" + std::to_string(shape.m) + "x" + std::to_string(shape.n) + "x" +
         std::to_string(shape.k) + "/" + form;
}

// `form` is two letters for A and B, N or T, or "packed".
void AddAgainstPeers(size_t m, size_t n, size_t k, const std::string& form) {
  const bool packed = form == "packed";
  const GemmShape shape = {m, n, k, form[0] == 'T', packed || form[1] == 'T'};
  AddRow(NameOf(shape, form), "GFLOP/s", [=] {
    Contest contest;
    for (const softhalf_dtype dtype : kHalves)
      contest.ours.push_back(Ours(shape, dtype, packed, OneThread()));
    for (const GemmPeer& peer : GemmPeers()) {
      const Operands x(shape, SOFTHALF_FP32);
      contest.peers.push_back(
          {peer.name, [=] { peer.multiply(shape, x.a.floats(), x.b.floats(), x.c.floats()); },
           [=] { return x.IsRight(); }, x.Flops()});
    }
    return contest;
  });
}

void AddAgainstOneThread(size_t size, const std::string& form,
                         const softhalf_context* (*context)()) {
  const GemmShape shape = {size, size, size, false, true};
  AddRow(NameOf(shape, form), "GFLOP/s", [=] {
    Contest contest = {{Ours(shape, SOFTHALF_BF16, false, context())},
                       {Ours(shape, SOFTHALF_BF16, false, OneThread())}};
    contest.peers[0].name = "one-thread";
    return contest;
  });
}

void AddActivationEpilogue(size_t m, size_t n, size_t k) {
  const GemmShape shape = {m, n, k, false, true};
  AddRow(NameOf(shape, "relu"), "GFLOP/s", [=] {
    const Operands x(shape, SOFTHALF_BF16);
    const auto fused = [=] {
      Require(softhalf_gemm_activation(OneThread(), &x.args, SOFTHALF_RELU, x.a.data(), x.b.data(),
                                       nullptr, x.c.data()));
    };
    const softhalf_activation_args relu = softhalf_activation_defaults(SOFTHALF_RELU, x.args.c);
    const auto apart = [=] {
      Require(softhalf_gemm(OneThread(), &x.args, x.a.data(), x.b.data(), nullptr, x.c.data()));
      Require(softhalf_activation(OneThread(), &relu, x.c.data(), nullptr, x.c.data()));
    };
    const auto check = [=] { return x.IsRight(0); };
    return Contest{{{"bf16", fused, check, x.Flops()}}, {{"two-calls", apart, check, x.Flops()}}};
  });
}

const softhalf_context* TwoThreads() {
  static const softhalf::Context context(2);
  return context;
}

}  // namespace

Contender LargeGemm() {
  Contender gemm = Ours({1024, 1024, 1024, false, true}, SOFTHALF_BF16, false, OneThread());
  gemm.name = "our-gemm";
  return gemm;
}

void AddGemmRows() {
  for (const char* form : {"NT", "NN", "TN", "TT"}) AddAgainstPeers(1024, 1024, 1024, form);
  for (const size_t size : {2048, 1025, 1023, 1000, 256, 64, 16, 4})
    AddAgainstPeers(size, size, size, "NT");
  for (const char* form : {"NT", "NN", "packed"}) {
    for (const size_t rows : {128, 16, 8, 4}) AddAgainstPeers(rows, 4096, 4096, form);
    AddAgainstPeers(1, 8192, 8192, form);
    AddAgainstPeers(1, 1536, 576, form);
  }
  for (const size_t size : {2048, 128}) AddAgainstOneThread(size, "two-threads", TwoThreads);
  AddActivationEpilogue(512, 3072, 768);
  AddActivationEpilogue(512, 256, 64);
  AddAgainstOneThread(1024, "no-workspace", []() -> const softhalf_context* { return nullptr; });
}

}  // namespace bench
