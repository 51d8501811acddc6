// softhalf-gpu-sectors: how much of each 32-byte sector a warp uses, in each kernel of typical
// calls on dense bf16 operands, and how many threads a one-row product runs. It reads the addresses
// of the CUDA emulator, so it is the same on every machine. It fails if a figure misses its target.
#include <cstdio>
#include <functional>

#include "gpu/emulated_cuda.h"
#include "machine.h"

namespace {

constexpr double kLeastShare = 0.9;
constexpr uint64_t kLeastThreads = 16384;
// A kernel with less than this share of a call's sectors only finishes what another began.
constexpr double kHotShare = 0.05;

class Report {
 public:
  // Runs `call` on a device with so many multiprocessors.
  std::map<std::string, emulated::KernelUse> Watch(int multiprocessors,
                                                   const std::function<void()>& call) {
    emulated::settings.multiprocessors = multiprocessors;
    const devices::Handle gpu = devices::Open("cuda:0");
    Machine machine(gpu.get());
    std::map<std::string, emulated::KernelUse> uses;
    machine_ = &machine;
    emulated::settings.uses = &uses;
    call();
    emulated::settings.uses = nullptr;
    machine_ = nullptr;
    return uses;
  }

  // A `note` says why the call is not held to the target for each request.
  void Row(const char* name, const std::function<void()>& call, const char* note = nullptr) {
    const auto uses = Watch(2, call);
    double all = 0;
    for (const auto& use : uses) all += static_cast<double>(use.second.by_request.sectors);
    for (const auto& [kernel, use] : uses) {
      if (static_cast<double>(use.by_request.sectors) < kHotShare * all) continue;
      const bool holds = use.by_warp.Share() >= kLeastShare &&
                         (note != nullptr || use.by_request.Share() >= kLeastShare);
      std::printf("%-38s %-26s %5.1f%% %7.1f%%  %s\n", name, kernel.c_str(),
                  100 * use.by_warp.Share(), 100 * use.by_request.Share(),
                  !holds            ? "MISSES"
                  : note != nullptr ? note
                                    : "");
      has_missed |= !holds;
      name = "";
    }
  }

  Machine& machine() const { return *machine_; }

  // Of small values that differ, or for indices of distinct ones.
  Tensor Matrix(size_t rows, size_t cols, softhalf_dtype dtype = SOFTHALF_BF16) const {
    const Tensor tensor = machine_->Zeros(softhalf_matrix(dtype, rows, cols));
    std::vector<int32_t> words(tensor.bytes() / 4 + 1);
    for (size_t i = 0; i < words.size(); ++i)
      words[i] = static_cast<int32_t>(dtype == SOFTHALF_INT32 ? i * 7 % words.size()
                                                              : 0x3C003C00 + i % 97 * 0x10003);
    machine_->Write(tensor, words);
    return tensor;
  }

  Tensor Like(const softhalf_tensor& shape) const {
    size_t count = 1;
    for (size_t axis = 0; axis < shape.rank; ++axis) count *= shape.sizes[axis];
    return Matrix(1, count, shape.dtype);
  }

  void Multiply(size_t m, size_t n, size_t k, bool b_is_transposed,
                bool a_is_transposed = false) const {
    const Tensor a = a_is_transposed ? Matrix(k, m).transposed() : Matrix(m, k);
    const Tensor b = b_is_transposed ? Matrix(n, k).transposed() : Matrix(k, n), c = Matrix(m, n);
    RUN_ON(machine(), gemm, softhalf_gemm_defaults(a.layout, b.layout, c.layout), a, b, kNone, c);
  }

  bool has_missed = false;

 private:
  Machine* machine_ = nullptr;
};

#define ROW(name, ...) r.Row(name, [&] { __VA_ARGS__; })
// An fp32 octet is two requests, and the second finds its sectors in the cache.
#define ROW_WITH_FP32(name, what, ...) r.Row(name, [&] { __VA_ARGS__; }, "reads fp32 " what)
#define CALL(operation, ...) RUN_ON(r.machine(), operation, __VA_ARGS__)

void Products(Report& r) {
  ROW("GEMM 256x128x256, [K,N]", r.Multiply(256, 128, 256, false));
  ROW("GEMM 256x128x256, [N,K]", r.Multiply(256, 128, 256, true));
  ROW("GEMM 256x128x256, A transposed", r.Multiply(256, 128, 256, false, true));
  ROW("GEMM 16x256x1024, [N,K]", r.Multiply(16, 256, 1024, true));
  ROW("GEMM 1x128x4096, [K,N]", r.Multiply(1, 128, 4096, false));
  ROW("GEMM 1x128x4096, [N,K]", r.Multiply(1, 128, 4096, true));
  ROW("GEMM 4x128x4096, [K,N]", r.Multiply(4, 128, 4096, false));
  ROW("GEMM 4x128x4096, [N,K]", r.Multiply(4, 128, 4096, true));
}

void Rows(Report& r) {
  constexpr size_t kRows = 32, kCols = 4096;
  const softhalf_layout rows = softhalf_matrix(SOFTHALF_BF16, kRows, kCols);
  const auto x = [&] { return r.Matrix(kRows, kCols); };
  const auto row = [&] { return r.Matrix(1, kCols); };
  const auto floats = [&](size_t each) { return r.Matrix(kRows, each, SOFTHALF_FP32); };
  const auto indices = [&] { return r.Matrix(1, kRows, SOFTHALF_INT32); };
  softhalf_norm_args norm = softhalf_norm_defaults(rows);
  softhalf_norm_backward_args back = softhalf_norm_backward_defaults(rows);
  norm.weight = back.weight = back.dweight = softhalf_matrix(SOFTHALF_BF16, 1, kCols);
  const softhalf_embedding_args lookup =
      softhalf_embedding_defaults(softhalf_matrix(SOFTHALF_BF16, 2 * kRows, kCols), rows);
  const softhalf_optimizer_args adamw =
      softhalf_optimizer_defaults(SOFTHALF_ADAMW, SOFTHALF_BF16, kRows * kCols);

  ROW("softmax", CALL(softmax, softhalf_softmax_defaults(rows), x(), kNone, x()));
  ROW("softmax backward",
      CALL(softmax_backward, softhalf_softmax_backward_defaults(rows), x(), x(), kNone, x()));
  ROW("cross-entropy", CALL(cross_entropy, softhalf_cross_entropy_defaults(rows), x(), indices(),
                            floats(1), floats(1), x()));
  ROW("LayerNorm", CALL(layer_norm, norm, x(), kNone, row(), kNone, kNone, x(), floats(4)));
  ROW("LayerNorm backward",
      CALL(layer_norm_backward, back, x(), floats(4), row(), x(), kNone, x(), row(), kNone));
  ROW("GELU", CALL(activation, softhalf_activation_defaults(SOFTHALF_GELU, rows), x(), kNone, x()));
  ROW("add", CALL(add, softhalf_binary_defaults(rows, rows), x(), x(), x()));
  ROW("convert",
      CALL(convert, softhalf_convert_defaults(SOFTHALF_BF16, SOFTHALF_FP16, kRows * kCols), x(),
           x()));
  ROW("row sums",
      CALL(row_sums, softhalf_sums_defaults(rows, softhalf_matrix(SOFTHALF_BF16, kRows, 1)), x(),
           row()));
  ROW("embedding", CALL(embedding, lookup, r.Matrix(2 * kRows, kCols), indices(), x()));
  ROW("embedding backward",
      CALL(embedding_backward, lookup, x(), indices(), r.Matrix(2 * kRows, kCols)));
  ROW("AdamW", CALL(optimizer_step, adamw, x(), x(), x(), x(), kNone));
  ROW("sum of squares", r.machine().AddSquares(x(), r.Matrix(1, 1, SOFTHALF_FP64)));
  ROW_WITH_FP32(
      "rotary, heads of 64", "angles",
      CALL(rotary, softhalf_rotary_defaults(rows, softhalf_matrix(SOFTHALF_FP32, kRows, 64)), x(),
           floats(64), kNone, x()));
  const size_t sizes[] = {2, kCols};
  softhalf_sample_args sample = softhalf_sample_defaults(softhalf_dense(SOFTHALF_BF16, 2, sizes));
  sample.top_k = 40;
  sample.top_p = 0.9f;
  ROW("sample", CALL(sample, sample, x(), indices()));
}

void Attention(Report& r) {
  for (const size_t queries : {128, 1}) {
    const softhalf_heads q = softhalf_heads_stacked(SOFTHALF_BF16, 1, 1, queries, 64);
    const softhalf_heads k =
        softhalf_heads_stacked(SOFTHALF_BF16, 1, 1, queries == 1 ? 1024 : queries, 64);
    softhalf_attention_args args = softhalf_attention_defaults(q, k, k, q);
    args.flags = SOFTHALF_CAUSAL;
    const auto x = [&] { return r.Matrix(k.rows, k.cols); };
    const auto statistics = [&] { return r.Matrix(queries, 2, SOFTHALF_FP32); };
    ROW(queries == 1 ? "attention, one query" : "attention",
        CALL(attention, args, x(), x(), x(), kNone, kNone, x(), statistics()));
    if (queries == 1) return;
    ROW("attention backward",
        CALL(attention_backward, softhalf_attention_backward_defaults(&args), x(), x(), x(), kNone,
             kNone, x(), statistics(), x(), x(), x(), x(), kNone));
  }
}

void Images(Report& r) {
  const size_t sizes[] = {2, 64, 16, 16}, dense[] = {64, 64, 3, 3}, depthwise[] = {64, 1, 3, 3};
  const softhalf_tensor image = softhalf_channels_last(SOFTHALF_BF16, 4, sizes);
  const auto x = [&] { return r.Like(image); };
  const auto floats = [&] { return r.Matrix(2, 64, SOFTHALF_FP32); };
  for (const size_t* filters : {dense, depthwise}) {
    softhalf_convolution_args args = softhalf_convolution_defaults(
        image, softhalf_channels_last(SOFTHALF_BF16, 4, filters), softhalf_even_window(1, 1));
    args.groups = sizes[1] / filters[1];
    const std::string name = filters == dense ? "3x3 convolution" : "depthwise";
    ROW(name.c_str(), CALL(convolution, args, x(), r.Like(args.weights), kNone, kNone, x()));
    ROW((name + " backward").c_str(),
        CALL(convolution_backward, softhalf_convolution_backward_defaults(&args), x(),
             r.Like(args.weights), x(), x(), r.Like(args.weights), kNone));
  }
  const softhalf_pooling_args maximum =
      softhalf_pooling_defaults(SOFTHALF_MAX_POOL, image, 2, softhalf_even_window(2, 0));
  const softhalf_pooling_args average =
      softhalf_pooling_defaults(SOFTHALF_AVERAGE_POOL, image, 2, softhalf_even_window(2, 0));
  ROW("max pooling", CALL(pooling, maximum, x(), x(), kNone));
  ROW("average pooling backward", CALL(pooling_backward, average, x(), kNone, x()));
  ROW("bilinear resize",
      CALL(resize, softhalf_resize_defaults(SOFTHALF_LINEAR, maximum.y, image), x(), x()));
  const softhalf_channel_norm_args norm = softhalf_channel_norm_defaults(image);
  ROW_WITH_FP32("batch norm", "coefficients",
                CALL(batch_norm_training, norm, x(), kNone, kNone, kNone, kNone, x(), floats()));
  ROW_WITH_FP32("batch norm backward", "coefficients",
                CALL(batch_norm_backward, softhalf_channel_norm_backward_defaults(&norm), x(),
                     kNone, kNone, kNone, floats(), x(), x(), kNone, kNone));
  ROW("sum of all",
      CALL(reduce,
           softhalf_reduce_defaults(SOFTHALF_SUM, softhalf_dense(SOFTHALF_BF16, 4, sizes), 15), x(),
           x()));
  ROW("exp",
      CALL(pointwise, softhalf_pointwise_defaults(SOFTHALF_EXP, image), x(), kNone, kNone, x()));
  ROW("dropout", CALL(dropout, softhalf_dropout_defaults(image, 0.1f), x(), x()));
  ROW("copy", CALL(copy, softhalf_copy_defaults(image, image), x(), x()));
}

// On the 40 multiprocessors of a T4.
void OneRow(Report& r) {
  for (const bool b_is_transposed : {false, true}) {
    uint64_t threads = 0;
    for (const auto& use : r.Watch(40, [&] { r.Multiply(1, 4096, 4096, b_is_transposed); }))
      threads = std::max(threads, use.second.threads);
    std::printf("GEMM 1x4096x4096, %s: %d threads%s\n", b_is_transposed ? "[N,K]" : "[K,N]",
                static_cast<int>(threads), threads < kLeastThreads ? "  MISSES" : "");
    r.has_missed |= threads < kLeastThreads;
  }
}

}  // namespace

int main() try {
  Report report;
  std::printf("%-38s %-26s %6s %8s\n", "bytes used of the sectors touched", "", "warp", "request");
  for (const auto part : {Products, Rows, Attention, Images, OneRow}) part(report);
  return report.has_missed ? 1 : 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "softhalf-gpu-sectors: %s\n", error.what());
  return 1;
}
