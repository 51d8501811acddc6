// GEMM, with a kernel that suits the shape and the device, on a GPU.
#include "gpu/run.h"
#include "ops/gemm/device_job.h"
#include "ops/gemm/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// The most floats that the runs of a split product may leave.
constexpr uint64_t kMostRunSums = uint64_t{1} << 24;

// B is transposed, so that k is the column of both operands.
struct Product {
  uint64_t TileCount(uint32_t rows, uint32_t cols) const {
    return batch * DivideUp(job.rows, rows) * DivideUp(job.cols, cols);
  }

  uint32_t batch;
  gpu_gemm_job job;
  Tensor a, b, bias, c;
};

struct Tile {
  Kernel kernel;
  Group group;
  uint32_t rows, cols;
};

void Transpose(Tensor& tensor) { std::swap(tensor.layout.row_stride, tensor.layout.col_stride); }

// The kernels want few rows rather than few columns, and then a row-major C. The transposed product
// has the same sums.
void Orient(Product& product) {
  gpu_gemm_job& job = product.job;
  const bool is_thin = std::min(job.rows, job.cols) <= THIN_ROWS;
  if (is_thin ? job.rows <= job.cols : product.c.layout.col_stride == 1) return;
  std::swap(job.rows, job.cols);
  std::swap(product.a, product.b);
  Transpose(product.bias);
  Transpose(product.c);
}

bool IsAlongK(const Tensor& operand) { return operand.layout.col_stride == 1; }

// Whether an operand with `count` rows has 16 bits, and lines that are whole, aligned octets.
bool HasOctets(const Tensor& operand, uint32_t count, uint32_t depth) {
  const gpu_layout& layout = operand.layout;
  const uint32_t lines = IsAlongK(operand) ? layout.row_stride | depth : layout.col_stride | count;
  return operand.is_aligned && layout.dtype != GPU_FP32 &&
         (lines | layout.batch_stride) % GPU_OCTET == 0;
}

// With smaller groups, a CPU runs the kernels of GPUs.
bool IsTunedForCpus(const Plan& plan) {
  return plan.device().is_cpu != 0 && plan.device().max_group_size >= CPU_ITEMS;
}

// The largest tile that fits the device, would be mostly full, and gives each compute unit work.
std::optional<Tile> ChooseTile(Plan& plan, const Product& product) {
  const gpu_gemm_job& job = product.job;
  const Tensor &a = product.a, &b = product.b;
  const unsigned fused = AreFused(a, b) ? TILE_FUSED : 0;
  const auto fits = [&](const Tile& tile) { return plan.Fits(tile.kernel, tile.group); };
  const auto suits = [&](const Tile& tile) {
    return 2 * job.rows > tile.rows && 2 * job.cols > tile.cols &&
           product.TileCount(tile.rows, tile.cols) >= plan.device().compute_units && fits(tile);
  };
  const auto general = [](unsigned variant) {
    const uint32_t side = TILE_SIDE(variant), rows = side * TILE_ITEM_ROWS(variant);
    const uint32_t floats = (TILE_PITCH(rows) + TILE_PITCH(side * GPU_QUAD)) * TILE_DEPTH;
    return Tile{VariantOf(Kernel::gemm_tiles, variant),
                {side * side, sizeof(float) * floats},
                rows,
                side * GPU_QUAD};
  };
  constexpr size_t kCpuBytes =
      sizeof(float) * SPEC_GEMM_RUN * (CPU_PITCH(CPU_ROWS) + CPU_PITCH(CPU_COLS));
  const Tile for_cpus = {VariantOf(Kernel::gemm_cpu_tiles, fused), {CPU_ITEMS}, CPU_ROWS, CPU_COLS};
  if (IsTunedForCpus(plan) && plan.device().max_local_bytes >= kCpuBytes && fits(for_cpus))
    return for_cpus;
  if (!plan.traits().has_local_memory) return std::nullopt;
  const unsigned variant = (IsAlongK(a) ? LARGE_A_ALONG_K : 0) |
                           (IsAlongK(b) ? LARGE_B_ALONG_K : 0) |
                           (a.layout.dtype == GPU_FP16 ? LARGE_FP16 : 0);
  const Tile large = {VariantOf(Kernel::gemm_large, variant),
                      {LARGE_ITEMS, sizeof(float) * 4 * LARGE_SIDE * LARGE_DEPTH},
                      LARGE_SIDE,
                      LARGE_SIDE};
  if (a.layout.dtype == b.layout.dtype && HasOctets(a, job.rows, job.depth) &&
      HasOctets(b, job.cols, job.depth) && suits(large)) {
    return large;
  }
  if (suits(general(fused))) return general(fused);
  if (fits(general(fused | TILE_SMALL))) return general(fused | TILE_SMALL);
  return std::nullopt;
}

void AddTiles(Plan& plan, Product product) {
  std::optional<Tile> tile = ChooseTile(plan, product);
  if (!tile.has_value()) {
    const Group group = plan.Largest(Kernel::gemm_direct, 64, [](uint32_t n) { return Group{n}; });
    const uint32_t across = product.job.items_across = 1U << (BitsFor(group.items) + 1) / 2;
    tile = {Kernel::gemm_direct, group, group.items / across * GPU_QUAD, across * GPU_QUAD};
  }
  const uint64_t sums = uint64_t{tile->rows} * tile->cols, own = sums / tile->group.items;
  plan.Add(tile->kernel, {product.a, product.b, product.bias, product.c, kCarry}, product.job,
           {tile->group, product.TileCount(tile->rows, tile->cols), 2 * own, product.job.depth,
            SPEC_GEMM_RUN, sums * sizeof(float), own * kHeavyCost});
}

// Where even small tiles leave the device idle, each run becomes one product of a batch.
bool AddSplit(Plan& plan, const Product& product) {
  const gpu_gemm_job& job = product.job;
  const uint32_t whole_runs = job.depth / SPEC_GEMM_RUN, rest = job.depth % SPEC_GEMM_RUN;
  const uint64_t pitch = DivideUp(job.cols, GPU_OCTET) * GPU_OCTET, size = job.rows * pitch;
  const uint64_t runs = DivideUp(job.depth, SPEC_GEMM_RUN);
  if (IsTunedForCpus(plan) || product.batch > 1 || whole_runs < 4 || runs * size > kMostRunSums ||
      product.TileCount(32, 32) >= 8 * plan.device().compute_units) {
    return false;
  }
  Product part = {whole_runs, {job.rows, job.cols, SPEC_GEMM_RUN, 1, 0, 0, 0, 1, 1},
                  product.a,  product.b,
                  kAbsent,    plan.Scratch(SOFTHALF_FP32, runs * size)};
  part.c.layout.batch_stride = Narrow(size);
  part.c.layout.row_stride = Narrow(pitch);
  const Tensor sums = part.c;
  for (Tensor* operand : {&part.a, &part.b})
    operand->layout.batch_stride = SPEC_GEMM_RUN * operand->layout.col_stride;
  AddTiles(plan, part);
  if (rest > 0) {
    for (Tensor* operand : {&part.a, &part.b, &part.c})
      *operand = operand->Skip(uint64_t{whole_runs} * operand->layout.batch_stride);
    part.batch = 1;
    part.job.depth = rest;
    AddTiles(plan, part);
  }
  plan.Add(Kernel::gemm_add_runs, {sums, product.bias, product.c}, job,
           EachItem(product.TileCount(1, GPU_QUAD), runs * kLightCost + GPU_QUAD * kHeavyCost));
  return true;
}

// The least power of two, from `least` to `most`, whose runs cover the depth.
uint32_t RunsAtOnce(uint32_t depth, uint32_t least, uint32_t most) {
  return std::clamp(1U << BitsFor(DivideUp(depth, SPEC_GEMM_RUN)), least, most);
}

bool AddThin(Plan& plan, Product product) {
  // A short sum would leave most items idle, and a very long one must be cut among launches.
  constexpr uint32_t kLeastDepth = 2 * SPEC_GEMM_RUN, kMostDepth = 1 << 20;
  gpu_gemm_job& job = product.job;
  if (IsTunedForCpus(plan) || !plan.traits().has_local_memory || job.depth < kLeastDepth ||
      job.depth > kMostDepth || !HasOctets(product.b, job.cols, job.depth)) {
    return false;
  }
  const bool along_k = IsAlongK(product.b);
  job.runs_at_once = RunsAtOnce(job.depth, 4, along_k ? 8 : 32);
  const uint32_t cols = THIN_COLS(along_k, job.runs_at_once);
  const Kernel kernel = VariantOf(Kernel::gemm_thin, along_k ? 1 : 0);
  const Group group = {THIN_ITEMS, sizeof(float) * job.rows * (cols + THIN_A_FLOATS(along_k)) +
                                       (along_k ? 16 * THIN_ITEMS * THIN_B_PITCH : 0)};
  if (!plan.Fits(kernel, group)) return false;
  plan.Add(
      kernel, {product.a, product.b, product.bias, product.c}, job,
      {group, product.TileCount(THIN_ROWS, cols), uint64_t{job.depth} * cols / 8 + kHeavyCost});
  return true;
}

void AddRows(Plan& plan, Product product) {
  gpu_gemm_job& job = product.job;
  constexpr size_t kQuadBytes = GPU_QUAD * sizeof(float);
  const Group group =
      plan.Largest(Kernel::gemm_rows, 64, [](uint32_t n) { return Group{n, n * kQuadBytes}; });
  // Neighbouring items take what is near in memory: the runs of a column, or else its neighbours.
  job.runs_at_once =
      RunsAtOnce(job.depth, 1, IsAlongK(product.b) ? group.items : std::max(group.items / 16, 1U));
  plan.Add(Kernel::gemm_rows, {product.a, product.b, product.bias, product.c, kCarry}, job,
           {group, product.TileCount(1, group.items / job.runs_at_once * GPU_QUAD),
            kLightCost / job.runs_at_once, job.depth, job.runs_at_once * SPEC_GEMM_RUN,
            group.local_bytes, GPU_QUAD * kHeavyCost});
}

void PlanGemm(Plan& plan, const softhalf_gemm_args& args, Tensors<op::Gemm> t,
              softhalf_function function) {
  if (!t.c.is_used()) return;
  const uint32_t depth = t.a.is_used() ? Narrow(args.a.cols) : 0;
  Transpose(t.b);
  // A single term counts as contiguous.
  if (depth == 1) t.a.layout.col_stride = t.b.layout.col_stride = 1;
  Product product = {Narrow(args.c.batch),
                     {Narrow(args.c.rows), Narrow(args.c.cols), depth, args.alpha, args.beta,
                      args.flags, Narrow(function), 1, 1},
                     t.a,
                     t.b,
                     t.bias,
                     t.c};
  Orient(product);
  if (product.job.rows <= THIN_ROWS) {
    if (!AddThin(plan, product)) AddRows(plan, product);
  } else if (!AddSplit(plan, product)) {
    AddTiles(plan, product);
  }
}

softhalf_status Gemm(softhalf_gpu* gpu, const softhalf_gemm_args* args, softhalf_function function,
                     const softhalf_gpu_buffer (&buffers)[op::Gemm::kCount]) {
  SOFTHALF_REQUIRE_STRUCT(args);
  SOFTHALF_REQUIRE(!op::IsPacked(*args), SOFTHALF_UNSUPPORTED,
                   "flags: a GPU takes no packed weights");
  return Run<op::Gemm>(gpu, args, buffers, PlanGemm, function);
}

}  // namespace

softhalf_status softhalf_gpu_gemm(softhalf_gpu* gpu, const softhalf_gemm_args* args,
                                  softhalf_gpu_buffer a, softhalf_gpu_buffer b,
                                  softhalf_gpu_buffer bias, softhalf_gpu_buffer c) {
  return Gemm(gpu, args, 0, {a, b, bias, c});
}

softhalf_status softhalf_gpu_gemm_activation(softhalf_gpu* gpu, const softhalf_gemm_args* args,
                                             softhalf_function function, softhalf_gpu_buffer a,
                                             softhalf_gpu_buffer b, softhalf_gpu_buffer bias,
                                             softhalf_gpu_buffer c) {
  SOFTHALF_TRY(op::CheckFunction(function));
  return Gemm(gpu, args, function, {a, b, bias, c});
}
