// GEMM, with a kernel that suits the shape and the device, on a GPU.
#include "gpu/run.h"
#include "ops/gemm/device_job.h"
#include "ops/gemm/op.h"

using namespace softhalf;
using namespace softhalf::gpu;

namespace {

// Up to here, reading B once for each row is faster than filling a tile with zeros.
constexpr uint32_t kFewRows = 4;

// B is transposed, so that k is the column of both operands.
struct Product {
  uint32_t batch;
  gpu_gemm_job job;
  Tensor a, b, bias, c;
};

void Transpose(Tensor& tensor) { std::swap(tensor.layout.row_stride, tensor.layout.col_stride); }

// The kernels want few rows rather than few columns, and then a row-major C. The transposed product
// has the same sums.
void Orient(Product& product) {
  gpu_gemm_job& job = product.job;
  const bool is_thin = std::min(job.rows, job.cols) <= kFewRows;
  if (is_thin ? job.rows <= job.cols : product.c.layout.col_stride == 1) return;
  std::swap(job.rows, job.cols);
  std::swap(product.a, product.b);
  Transpose(product.bias);
  Transpose(product.c);
}

uint64_t TileCount(const Product& product, const TileShape& shape) {
  return product.batch * DivideUp(product.job.rows, shape.rows()) *
         DivideUp(product.job.cols, shape.cols());
}

// Whether the tiles would be mostly full, and be enough for all compute units.
bool Suits(const TileShape& shape, const Product& product, const softhalf_gpu_info& device) {
  return 2 * product.job.rows > shape.rows() && 2 * product.job.cols > shape.cols() &&
         TileCount(product, shape) >= device.compute_units;
}

// False if no tile fits the device.
bool AddTiles(Plan& plan, const Product& product) {
  const softhalf_gpu_info& device = plan.device();
  const bool is_fused = product.a.layout.dtype != GPU_FP32 && product.b.layout.dtype != GPU_FP32;
  for (unsigned i = 0; i < kTileShapeCount; ++i) {
    const TileShape& shape = kTileShapes[i];
    // What cannot fit is not even compiled.
    if ((shape.is_for_cpus && device.is_cpu == 0) || shape.items() > device.max_group_size ||
        shape.local_bytes() > device.max_local_bytes)
      continue;
    if (shape.must_be_filled && !Suits(shape, product, device)) continue;
    const Kernel kernel = TileKernel(i, is_fused);
    if (plan.GroupSize(kernel) == 0) continue;
    const uint64_t sums = shape.rows() * shape.cols() / shape.items();
    plan.Add(kernel, {product.a, product.b, product.bias, product.c, kScratch}, product.job,
             {Work::kGroups, TileCount(product, shape), 2 * sums, product.job.depth, SPEC_GEMM_RUN,
              sums * sizeof(float), sums * kHeavyCost});
    return true;
  }
  return false;
}

void AddRows(Plan& plan, Product product) {
  gpu_gemm_job& job = product.job;
  const uint32_t group_size = std::max(plan.GroupSize(Kernel::gemm_rows), 1U);
  // Neighbouring items take what is near in memory: the runs of a column, or else its neighbours.
  const uint32_t most_runs = product.b.layout.col_stride == 1 ? group_size : group_size / 16;
  while (2 * job.runs_at_once <= most_runs && job.runs_at_once * SPEC_GEMM_RUN < job.depth)
    job.runs_at_once *= 2;
  const uint64_t strips = DivideUp(job.cols, uint64_t{group_size} / job.runs_at_once * GPU_QUAD);
  plan.Add(
      Kernel::gemm_rows, {product.a, product.b, product.bias, product.c, kScratch}, job,
      {Work::kGroups, strips * job.rows * product.batch, kLightCost / job.runs_at_once, job.depth,
       job.runs_at_once * SPEC_GEMM_RUN, GPU_QUAD * sizeof(float), GPU_QUAD * kHeavyCost});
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
                      args.flags, Narrow(function), 1},
                     t.a,
                     t.b,
                     t.bias,
                     t.c};
  Orient(product);
  if (product.job.rows <= kFewRows || !AddTiles(plan, product)) AddRows(plan, product);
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
