// 16-bit GEMM beside a peer's SGEMM, in GFLOP/s.
#include <stdexcept>

#include "machine.h"
#include "race.h"
#include "softhalf/softhalf.hpp"

namespace bench {
namespace {

constexpr Product kProducts[] = {
    {4096, 4096, 4096, false}, {4096, 4096, 4096, true}, {1024, 1024, 1024, false},
    {1024, 1024, 1024, true},  {256, 256, 256, false},   {16, 4096, 1024, true},
    {1, 4096, 4096, true},     {1, 4096, 4096, false},
};

// Integers this small make every sum exact in any order, so all results can be held to one.
std::vector<float> SmallIntegers(size_t count, uint32_t state) {
  std::vector<float> values(count);
  for (float& value : values) {
    state = state * 1664525 + 1013904223;
    value = static_cast<float>(static_cast<int>(state >> 29) - 4);
  }
  return values;
}

// Tries a few hundred elements, spread over rows and columns.
template <class T>
bool IsProduct(const Product& product, const std::vector<float>& a, const std::vector<float>& b,
               const std::vector<T>& c) {
  for (size_t i = 0; i < c.size(); i += c.size() / 300 | 1) {
    const size_t row = i / product.n, col = i % product.n;
    float sum = 0;
    for (size_t k = 0; k < product.k; ++k)
      sum += a[row * product.k + k] *
             b[product.b_is_transposed ? col * product.k + k : k * product.n + col];
    if (c[i] != T(sum)) return false;
  }
  return true;
}

class Row {
 public:
  Row(const Product& product, softhalf_gpu* gpu) : race(gpu), product_(product), machine_(gpu) {}

  template <class T>
  void AddOurs(const char* name, softhalf_dtype dtype) {
    const Tensors at = Upload<T>(dtype);
    const softhalf_gemm_args args = softhalf_gemm_defaults(at.a.layout, at.b.layout, at.c.layout);
    race.AddOurs(
        Checked<T>({name, [=] { RUN_ON(machine_, gemm, args, at.a, at.b, kNone, at.c); }}, at.c),
        work_);
  }

  void AddPeers(const Peer& peer) {
    const Tensors at = Upload<float>(SOFTHALF_FP32);
    for (const Contender& contender : peer.contenders(product_, at.a, at.b, at.c))
      race.AddPeer(Checked<float>(contender, at.c), work_);
  }

  Race race;

 private:
  struct Tensors {
    Tensor a, b, c;
  };

  template <class T>
  Tensors Upload(softhalf_dtype dtype) {
    const auto zeros = [&](size_t rows, size_t cols) {
      return machine_.Zeros(softhalf_matrix(dtype, rows, cols));
    };
    const auto [m, n, k, b_is_transposed] = product_;
    const Tensors at = {zeros(m, k), b_is_transposed ? zeros(n, k).transposed() : zeros(k, n),
                        zeros(m, n)};
    machine_.Write(at.a, std::vector<T>(a_.begin(), a_.end()));
    machine_.Write(at.b, std::vector<T>(b_.begin(), b_.end()));
    return at;
  }

  template <class T>
  Contender Checked(const Contender& contender, const Tensor& c) {
    machine_.Write(c, std::vector<T>(c.count()));
    contender.enqueue();
    if (!IsProduct(product_, a_, b_, machine_.Read<T>(c)))
      throw std::runtime_error("wrong result from " + contender.name);
    return contender;
  }

  Product product_;
  Machine machine_;
  double work_ = 2 * static_cast<double>(product_.m * product_.n) * static_cast<double>(product_.k);
  std::vector<float> a_ = SmallIntegers(product_.m * product_.k, 1);
  std::vector<float> b_ = SmallIntegers(product_.k * product_.n, 2);
};

}  // namespace

int RaceProducts(const Peer& peer, const std::string& filter) {
  const bool is_cpu = softhalf_gpu_describe(peer.gpu.get())->is_cpu != 0;
  int rows = 0;
  for (const Product& product : kProducts) {
    const std::string name = std::to_string(product.m) + "x" + std::to_string(product.n) + "x" +
                             std::to_string(product.k) + (product.b_is_transposed ? "/nt" : "/nn");
    // The largest would take a CPU minutes.
    if (name.find(filter) == std::string::npos || (is_cpu && product.m > 1024)) continue;
    Row row(product, peer.gpu.get());
    row.AddOurs<softhalf::bf16>("bf16", SOFTHALF_BF16);
    row.AddOurs<softhalf::fp16>("fp16", SOFTHALF_FP16);
    row.AddPeers(peer);
    row.race.Run(name);
    ++rows;
  }
  return rows;
}

}  // namespace bench
