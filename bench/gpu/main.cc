// Times 16-bit GEMM beside a peer's SGEMM on one device. They take turns, so noise hits all alike.
#include <algorithm>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <stdexcept>

#include "machine.h"
#include "peer.h"
#include "softhalf/softhalf.hpp"

namespace bench {
namespace {

constexpr int kRounds = 9;
constexpr double kSecondsPerTurn = 0.02;

constexpr Product kProducts[] = {
    {1024, 1024, 1024, false}, {1024, 1024, 1024, true}, {256, 256, 256, false},
    {16, 4096, 1024, true},    {1, 4096, 4096, true},    {1, 4096, 4096, false},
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

double Quantile(std::vector<double> values, double share) {
  std::sort(values.begin(), values.end());
  return values[static_cast<size_t>(share * static_cast<double>(values.size() - 1))];
}

class Row {
 public:
  Row(const Product& product, softhalf_gpu* gpu) : product_(product), gpu_(gpu), machine_(gpu) {}

  template <class T>
  void AddOurs(const char* name, softhalf_dtype dtype) {
    const Tensors at = Upload<T>(dtype);
    const softhalf_gemm_args args = softhalf_gemm_defaults(at.a.layout, at.b.layout, at.c.layout);
    Add<T>({name, [=] { RUN_ON(machine_, gemm, args, at.a, at.b, kNone, at.c); }}, at.c, ours_);
  }

  void AddPeers(const Peer& peer) {
    const Tensors at = Upload<float>(SOFTHALF_FP32);
    for (const Contender& contender : peer.contenders(product_, at.a, at.b, at.c))
      Add<float>(contender, at.c, peers_);
  }

  void Time() {
    const double work = 2.0 * static_cast<double>(product_.m * product_.n * product_.k) / 1e9;
    for (int round = 0; round < kRounds; ++round) {
      for (std::vector<Timing>* side : {&ours_, &peers_}) {
        for (Timing& timing : *side)
          timing.rates.push_back(work * timing.repeats / Seconds(timing.contender, timing.repeats));
      }
    }
  }

  void Print() const {
    const Timing& best =
        *std::max_element(peers_.begin(), peers_.end(),
                          [](const Timing& x, const Timing& y) { return x.Median() < y.Median(); });
    for (const Timing& timing : ours_) {
      std::vector<double> ratios = timing.rates;
      for (size_t i = 0; i < ratios.size(); ++i) ratios[i] /= best.rates[i];
      std::printf("  %s %.4g = %.2fx [%.2f %.2f]", timing.contender.name.c_str(), timing.Median(),
                  Quantile(ratios, 0.5), Quantile(ratios, 0.25), Quantile(ratios, 0.75));
    }
    for (const Timing& timing : peers_)
      std::printf("  %s %.4g", timing.contender.name.c_str(), timing.Median());
    std::puts("");
  }

 private:
  struct Tensors {
    Tensor a, b, c;
  };

  struct Timing {
    double Median() const { return Quantile(rates, 0.5); }

    Contender contender;
    int repeats;
    std::vector<double> rates;  // one for each round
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
  void Add(const Contender& contender, const Tensor& c, std::vector<Timing>& side) {
    machine_.Write(c, std::vector<T>(c.count()));
    contender.enqueue();
    if (!IsProduct(product_, a_, b_, machine_.Read<T>(c)))
      throw std::runtime_error("wrong result from " + contender.name);
    side.push_back({contender, static_cast<int>(kSecondsPerTurn / Seconds(contender, 1)) + 1, {}});
  }

  double Seconds(const Contender& contender, int repeats) const {
    const auto start = std::chrono::steady_clock::now();
    for (int i = 0; i < repeats; ++i) contender.enqueue();
    devices::Require(softhalf_gpu_finish(gpu_), gpu_);
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  }

  Product product_;
  softhalf_gpu* gpu_;
  Machine machine_;
  std::vector<float> a_ = SmallIntegers(product_.m * product_.k, 1);
  std::vector<float> b_ = SmallIntegers(product_.k * product_.n, 2);
  std::vector<Timing> ours_, peers_;
};

void Run(size_t device, const std::string& filter) {
  const Peer peer = OpenPeer(device);
  std::printf(
      "%s\nGFLOP/s, medians of %d interleaved rounds. Ratios are to the fastest peer, with "
      "quartiles.\n",
      devices::Describe(peer.gpu.get()).c_str(), kRounds);
  bool has_run = false;
  for (const Product& product : kProducts) {
    const std::string name = std::to_string(product.m) + "x" + std::to_string(product.n) + "x" +
                             std::to_string(product.k) + (product.b_is_transposed ? "/nt" : "/nn");
    if (name.find(filter) == std::string::npos) continue;
    Row row(product, peer.gpu.get());
    row.AddOurs<softhalf::bf16>("bf16", SOFTHALF_BF16);
    row.AddOurs<softhalf::fp16>("fp16", SOFTHALF_FP16);
    row.AddPeers(peer);
    row.Time();
    std::printf("%-18s", name.c_str());
    row.Print();
    std::fflush(stdout);
    has_run = true;
  }
  if (!has_run) throw std::runtime_error("no row has '" + filter + "' in its name");
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) try {
  size_t device = 0;
  const std::string_view number = argc > 1 ? argv[1] : "0";
  const auto [end, error] = std::from_chars(number.begin(), number.end(), device);
  if (argc > 3 || error != std::errc() || end != number.end()) {
    std::fprintf(stderr, "usage: %s [DEVICE_NUMBER [PART_OF_A_ROW_NAME]]\n", argv[0]);
    return 2;
  }
  bench::Run(device, argc > 2 ? argv[2] : "");
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s: %s\n", argv[0], error.what());
  return 1;
}
