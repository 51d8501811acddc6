#include "builds.h"
#include "data.h"
#include "machine.h"
#include "peers/gemm_peers.h"
#include "peers/onednn.h"
#include "rows.h"

namespace bench {
namespace {

struct Matrices {
  GemmShape shape;
  softhalf_gemm_args args;
  Array a, b, c;

  // With a `pitch`, the stored rows of all three matrices are that far apart.
  Matrices(const GemmShape& s, softhalf_dtype dtype, softhalf_dtype c_dtype, size_t pitch = 0)
      : shape(s),
        args(softhalf_gemm_defaults(Layout(dtype, s.m, s.k, s.transposed_a, pitch),
                                    Layout(dtype, s.k, s.n, s.transposed_b, pitch),
                                    Layout(c_dtype, s.m, s.n, false, pitch))),
        a(Array::Random(dtype, Extent(args.a))),
        b(Array::Random(dtype, Extent(args.b))),
        c(c_dtype, Extent(args.c)) {}

  static softhalf_layout Layout(softhalf_dtype dtype, size_t rows, size_t cols, bool transposed,
                                size_t pitch) {
    softhalf_layout stored =
        softhalf_matrix(dtype, transposed ? cols : rows, transposed ? rows : cols);
    if (pitch != 0) stored.row_stride = pitch;
    return transposed ? softhalf_transposed(stored) : stored;
  }
  static size_t Extent(const softhalf_layout& x) {
    return (x.rows - 1) * x.row_stride + (x.cols - 1) * x.col_stride + 1;
  }

  double Flops() const {
    return 2.0 * static_cast<double>(shape.m * shape.n) * static_cast<double>(shape.k);
  }

  // Samples the result, from its last element back.
  bool IsRight() const {
    for (size_t sample = 0; sample < 64; ++sample) {
      const size_t i = shape.m - 1 - sample * 37 % shape.m;
      const size_t j = shape.n - 1 - sample * 1009 % shape.n;
      double exact = 0;
      for (size_t k = 0; k < shape.k; ++k) {
        exact += a[i * args.a.row_stride + k * args.a.col_stride] *
                 b[k * args.b.row_stride + j * args.b.col_stride];
      }
      if (!Near(c[i * args.c.row_stride + j], exact, 0x1p-8 * std::abs(exact) + 1e-3)) return false;
    }
    return true;
  }
};

struct Options {
  bool packed = false;
  const softhalf_context* context = OneThread();
  size_t pitch = 0;
};

std::vector<Contender> Ours(const GemmShape& shape, const Options& options = {}) {
  std::vector<Contender> ours;
  for (const softhalf_dtype dtype : kHalves) {
    const Matrices x(shape, dtype, dtype, options.pitch);
    softhalf_gemm_args args = x.args;
    Array b = x.b;
    if (options.packed) {
      size_t bytes = 0;
      Require(softhalf_packed_size(&args.b, &bytes));
      b = Array(SOFTHALF_BOOL, bytes);
      Require(softhalf_pack(nullptr, &args.b, x.b.data(), b.data(), bytes));
      args.flags |= SOFTHALF_PACKED_B;
    }
    const auto run = [=, context = options.context] {
      Require(build->gemm(context, &args, x.a.data(), b.data(), nullptr, x.c.data()));
    };
    ours.push_back({NameOf(dtype), run, [=] { return x.IsRight(); }, x.Flops()});
  }
  return ours;
}

std::vector<Contender> Theirs(const std::vector<GemmPeer>& peers, const GemmShape& shape) {
  std::vector<Contender> theirs;
  for (const GemmPeer& peer : peers) {
    const Matrices x(shape, peer.dtype, SOFTHALF_FP32);
    if (const auto run = peer.prepare(shape, x.a.data(), x.b.data(), x.c.floats()))
      theirs.push_back({peer.name, run, [=] { return x.IsRight(); }, x.Flops()});
  }
  return theirs;
}

GemmShape Cube(size_t size) { return {size, size, size, false, true}; }

std::string RowName(const GemmShape& shape, const std::string& form) {
  return "gemm/" + std::to_string(shape.m) + "x" + std::to_string(shape.n) + "x" +
         std::to_string(shape.k) + "/" + form;
}

// One token through SmolLM2-135M: 30 layers of seven products, and then the logits. `make` gives
// the contenders for one product, each on weights of its own.
std::vector<Contender> Decoding(
    const std::function<std::vector<Contender>(const GemmShape&)>& make) {
  constexpr size_t kLayer[][2] = {{576, 576},  {192, 576},  {192, 576}, {576, 576},
                                  {1536, 576}, {1536, 576}, {576, 1536}};
  std::vector<std::vector<Contender>> products(30 * std::size(kLayer));
  for (size_t i = 0; i < products.size(); ++i)
    products[i] = make({1, kLayer[i % 7][0], kLayer[i % 7][1], false, true});
  products.push_back(make({1, 49152, 576, false, true}));
  std::vector<Contender> models = products.back();
  for (size_t i = 0; i < models.size(); ++i) {
    std::vector<std::function<void()>> runs;
    models[i].work = 0;
    for (const std::vector<Contender>& product : products) {
      runs.push_back([kept = product[i]] { kept.run(); });
      models[i].work += product[i].work;
    }
    models[i].run = [runs] {
      for (const auto& run : runs) run();
    };
  }
  return models;
}

std::vector<Contender> OursDecoding(bool packed) {
  return Decoding([=](const GemmShape& shape) { return Ours(shape, {packed}); });
}

std::vector<Contender> TheirsDecoding(const std::vector<GemmPeer>& peers, const std::string& name) {
  std::vector<GemmPeer> chosen;
  for (const GemmPeer& peer : peers) {
    if (peer.name.find(name) != std::string::npos) chosen.push_back(peer);
  }
  return Decoding([&](const GemmShape& shape) { return Theirs(chosen, shape); });
}

void AddDecodingRows(const std::vector<GemmPeer>& peers) {
  AddRow("gemm/SmolLM2/NT", "GFLOP/s", [=] {
    return Contest{OursDecoding(false), TheirsDecoding(peers, "ggml fp16"), {{{"ggml"}, 1.1}}};
  });
  AddRow("gemm/SmolLM2/packed", "GFLOP/s", [=] {
    Contest contest = {OursDecoding(true),
                       AsPeers(OursDecoding(false), "unpacked"),
                       {{{"ggml"}, 1.1}, {{"our *"}, 1}}};
    for (const Contender& peer : TheirsDecoding(peers, "ggml fp16")) contest.peers.push_back(peer);
    return contest;
  });
}

// Beside the peers that use VDPBF16PS too.
void AddNativeBf16Rows(std::vector<GemmPeer> peers) {
  if (softhalf_level() == nullptr || std::string(softhalf_level()) != "avx512bf16") return;
  peers.push_back(OneDnnBf16());
  for (const GemmShape& shape :
       {Cube(256), Cube(1024), Cube(2048), GemmShape{128, 4096, 4096, false, true},
        GemmShape{1024, 1024, 1024, true, false}}) {
    AddRow(RowName(shape, shape.transposed_a ? "TN/avx512bf16" : "NT/avx512bf16"), "GFLOP/s",
           [=] { return Contest{{Ours(shape)[0]}, Theirs(peers, shape), {{{"bf16"}, 1}}}; });
  }
}

void AddPeerRows(const std::vector<GemmPeer>& peers) {
  // `form` is two letters for A and B, N or T, or "packed".
  const auto add = [&](size_t m, size_t n, size_t k, const std::string& form,
                       const std::vector<Goal>& goals) {
    const bool packed = form == "packed";
    const GemmShape shape = {m, n, k, form[0] == 'T', packed || form[1] == 'T'};
    AddRow(RowName(shape, form), "GFLOP/s", [=] {
      Contest contest = {Ours(shape, {packed}), Theirs(peers, shape), goals};
      const double flops = contest.ours[0].work;
      for (const Goal& goal : goals) {
        if (goal.peers[0] == "FMA peak") contest.peers.push_back(FmaPeak());
        if (goal.peers[0] == "bare tile") contest.peers.push_back(BareTile());
        if (goal.peers[0] == "cycles") contest.peers.push_back(CycleBudget(150, flops));
        if (goal.peers[0] != "bandwidth") continue;
        for (const Contender& reader : Bandwidth(2 * n * k, flops)) contest.peers.push_back(reader);
      }
      return contest;
    });
  };
  const auto best = [](double ratio) { return Goal{{"fp32", "bf16", "fp16"}, ratio}; };
  for (const size_t size : {1024, 2048}) {
    add(size, size, size, "NT", {best(1), {{"FMA peak"}, 0.9}, {{"bare tile"}, 0}});
    for (const char* form : {"NN", "TN", "TT"})
      add(size, size, size, form, {best(1), {{"FMA peak"}, 0.9}});
  }
  for (const size_t size : {256, 64}) add(size, size, size, "NT", {{{"fp32"}, 0.9}, {{"16"}, 1}});
  add(128, 4096, 4096, "NT", {best(1)});
  add(8, 4096, 4096, "packed", {{{"ggml fp16"}, 1.05}});
  add(8, 4096, 4096, "NT", {{{"ggml fp16"}, 0.9}});
  add(1, 8192, 8192, "packed", {{{"bandwidth"}, 0.95}});
  add(1, 8192, 8192, "NT", {{{"ggml *"}, 1.1}});
  add(4, 4, 4, "NT", {{{"cycles"}, 1}});
  for (const size_t rows : {32, 16, 4}) add(rows, 4096, 4096, "NT", {best(0)});
  for (const size_t rows : {128, 8}) add(rows, 4096, 4096, "NN", {best(0)});
  add(1, 8192, 8192, "NN", {best(0)});
  add(1, 1536, 576, "NT", {{{"ggml *"}, 1.1, 0.85}});
  add(1, 1536, 576, "packed", {best(0)});
  add(16, 16, 16, "NT", {{{"fp32"}, 0.95}});
  add(1, 1, 1, "NT", {{{"cycles"}, 0}});
}

// Caps the level only while a contender runs.
Contender AtLevel(Contender contender, const std::string& level) {
  contender.run = [=, run = contender.run] {
    const char* const usual = softhalf_level();
    Require(build->cap_level(level.c_str()));
    run();
    Require(build->cap_level(usual));
  };
  return contender;
}

bool CanRun(const std::string& level) {
  const char* const usual = softhalf_level();
  if (usual == nullptr || softhalf_cap_level(level.c_str()).code != SOFTHALF_OK) return false;
  const bool runs = softhalf_level() != nullptr && level == softhalf_level();
  Require(softhalf_cap_level(usual));
  return runs;
}

void AddOldLevelRows(const std::string& core, const std::vector<std::string>& levels) {
  if (!CanRun(levels.back())) return;
  std::vector<GemmPeer> peers;
  FindOldOpenBlas(core, peers);
  for (const std::string& level : levels) {
    if (!CanRun(level)) continue;
    AddRow(RowName(Cube(1024), level), "GFLOP/s", [=] {
      Contest contest = {Ours(Cube(1024)), Theirs(peers, Cube(1024)), {{{"OpenBLAS"}, 0.95}}};
      for (Contender& contender : contest.ours) contender = AtLevel(contender, level);
      return contest;
    });
    if (level == "avx") continue;
    AddRow("gemm/SmolLM2/" + level, "GFLOP/s", [=] {
      Contest contest = {
          OursDecoding(false), TheirsDecoding(peers, ""), {{{"OpenBLAS"}, 1.3, 0.9}}};
      for (Contender& contender : contest.ours) contender = AtLevel(contender, level);
      return contest;
    });
  }
}

// Beside our own plain call on one thread, at `yardstick`^3.
void AddBesideOurselves(const std::string& name, size_t size, const Options& options,
                        size_t yardstick, double ratio) {
  AddRow(name, "GFLOP/s", [=] {
    const std::string how = size == yardstick ? "plain" : "at " + std::to_string(yardstick) + "^3";
    return Contest{
        Ours(Cube(size), options), AsPeers(Ours(Cube(yardstick)), how), {{{"*"}, ratio}}};
  });
}

}  // namespace

void AddGemmRows() {
  std::vector<GemmPeer> peers;
  FindBlasPeers(peers);
  FindGgmlPeers(peers);
  AddPeerRows(peers);
  AddDecodingRows(peers);
  AddNativeBf16Rows(peers);
  AddOldLevelRows("Nehalem", {"sse2", "sse4"});
  AddOldLevelRows("Sandybridge", {"avx"});
  for (const size_t size : {1000, 1023, 1025})
    AddBesideOurselves(RowName(Cube(size), "NT"), size, {}, 1024, 0.9);
  AddBesideOurselves(RowName(Cube(1024), "stride-8192"), 1024, {false, OneThread(), 8192}, 1024,
                     0.9);
  static const softhalf::Context two_threads(2);
  AddBesideOurselves(RowName(Cube(2048), "two-threads"), 2048, {false, two_threads}, 2048, 1.85);
  for (const size_t size : {128, 32})
    AddBesideOurselves(RowName(Cube(size), "two-threads"), size, {false, two_threads}, size,
                       size == 32 ? kSteady : 1);
  AddBesideOurselves(RowName(Cube(1024), "no-workspace"), 1024, {false, nullptr}, 1024, 0);
  AddBesideOurselves("growth/" + RowName(Cube(2206), "NT"), 2206, {}, 1024, kSteady);
}

}  // namespace bench
