// Refusals, flags and launches, on any port.
#include "gpu/harness.h"

namespace test {
namespace {

TEST(Handle, RefusesBadBuffersByName) {
  const Tensor ones = Tensor::Filled(Flat(SOFTHALF_BF16, 9), 1);
  const Twin x(Gpu(), ones), y(Gpu(), ones);
  const auto moved = [](softhalf_gpu_buffer buffer, size_t bytes) {
    return softhalf_gpu_at(buffer.memory, bytes);
  };
  softhalf_scale_args args = softhalf_scale_defaults(Flat(SOFTHALF_BF16, 8), 2);
  const auto scale = [&](softhalf_gpu_buffer from, softhalf_gpu_buffer to) {
    return softhalf_gpu_scale(Gpu(), &args, from, to);
  };
  EXPECT_TRUE(Refused(softhalf_gpu_scale(nullptr, &args, x, y), SOFTHALF_NULL_POINTER, "gpu:"));
  EXPECT_TRUE(Refused(softhalf_gpu_scale(Gpu(), nullptr, x, y), SOFTHALF_NULL_POINTER, "args:"));
  EXPECT_TRUE(Refused(scale({}, y), SOFTHALF_NULL_POINTER, "x:"));
  EXPECT_TRUE(Refused(scale(x, moved(y, 1)), SOFTHALF_MISALIGNED, "y:"));
  EXPECT_TRUE(Refused(scale(y, moved(y, 2)), SOFTHALF_OVERLAP, "y:"));
  EXPECT_TRUE(Refused(scale(moved(x, SIZE_MAX - 1), y), SOFTHALF_TOO_LARGE, "x:"));
  args.y.cols = 7;
  EXPECT_TRUE(Refused(scale(x, y), SOFTHALF_BAD_SHAPE, "y:"));
  args.x = args.y = Flat(SOFTHALF_BF16, size_t{1} << 31);
  EXPECT_TRUE(Refused(scale(x, y), SOFTHALF_TOO_LARGE, "x: must have, and span, fewer"));
  args.x = args.y = softhalf_matrices(SOFTHALF_BF16, size_t{1} << 28, 1, 8);
  args.x.batch_stride = 0;
  EXPECT_TRUE(Refused(scale(x, y), SOFTHALF_TOO_LARGE, "x: must have, and span, fewer"));

  const softhalf_layout square = softhalf_matrix(SOFTHALF_BF16, 3, 3);
  softhalf_gemm_args gemm = softhalf_gemm_defaults(square, square, square);
  EXPECT_TRUE(Refused(softhalf_gpu_gemm(Gpu(), &gemm, x, x, x, y), SOFTHALF_BAD_DTYPE, "bias:"));
  EXPECT_TRUE(Refused(softhalf_gpu_gemm_activation(Gpu(), &gemm, 0, x, x, {}, y),
                      SOFTHALF_BAD_VALUE, "function:"));
  gemm.flags = SOFTHALF_PACKED_B;
  EXPECT_TRUE(
      Refused(softhalf_gpu_gemm(Gpu(), &gemm, x, x, {}, y), SOFTHALF_UNSUPPORTED, "flags:"));
  const size_t sizes[] = {1, 1, 1}, repeated[] = {1 << 16, 1 << 15};
  const softhalf_tensor one = softhalf_dense(SOFTHALF_BF16, 3, sizes);
  const softhalf_convolution_args packed =
      softhalf_convolution_defaults(one, softhalf_packed_weights(one), softhalf_even_window(1, 0));
  EXPECT_TRUE(Refused(softhalf_gpu_convolution(Gpu(), &packed, x, x, {}, {}, y),
                      SOFTHALF_UNSUPPORTED, "weights:"));
  softhalf_reduce_args sum =
      softhalf_reduce_defaults(SOFTHALF_SUM, softhalf_dense(SOFTHALF_BF16, 2, repeated), 3);
  sum.x.strides[0] = sum.x.strides[1] = 0;
  EXPECT_TRUE(Refused(softhalf_gpu_reduce(Gpu(), &sum, x, y), SOFTHALF_TOO_LARGE, "gpu:"));
  EXPECT_TRUE(y.Download().SameAs(ones));
}

TEST(Handle, RefusesBadOptions) {
  softhalf_gpu_options options = softhalf_gpu_options_defaults();
  options.max_local_bytes = 1023;
  EXPECT_THROW(OpenDevice(options), std::runtime_error);
  EXPECT_THROW(OpenDevice({}), std::runtime_error);
}

TEST(Handle, RefusesABufferOverTheLimit) {
  softhalf_gpu_buffer buffer = {};
  const uint64_t limit = softhalf_gpu_describe(Gpu())->max_buffer_bytes;
  EXPECT_TRUE(
      Refused(softhalf_gpu_allocate(Gpu(), limit + 1, &buffer), SOFTHALF_TOO_LARGE, "bytes:"));
  EXPECT_EQ(buffer.memory, nullptr);
}

TEST(Handle, AFlagStopsOnlyItsOwnCallAndIsReportedOnce) {
  const Tensor rows(SOFTHALF_FP32, {1, 2}), blank(SOFTHALF_FP32, {0});
  const Twin table(Gpu(), rows), first(Gpu(), blank), second(Gpu(), blank);
  const Twin bad(Gpu(), Tensor(SOFTHALF_INT32, {2})), good(Gpu(), Tensor(SOFTHALF_INT32, {1}));
  const softhalf_embedding_args args =
      softhalf_embedding_defaults(softhalf_matrix(SOFTHALF_FP32, 2, 1), blank.layout());
  ASSERT_TRUE(Ok(softhalf_gpu_embedding(Gpu(), &args, table, bad, first)));
  ASSERT_TRUE(Ok(softhalf_gpu_embedding(Gpu(), &args, table, good, second)));
  EXPECT_TRUE(Refused(softhalf_gpu_finish(Gpu()), SOFTHALF_BAD_VALUE, "indices"));
  EXPECT_TRUE(Ok(softhalf_gpu_finish(Gpu())));
  EXPECT_EQ(first.Download()[0], 0);
  EXPECT_EQ(second.Download()[0], 2);
}

// One tile cannot be shared among launches, so its sums must be. A batch is never split by runs.
TEST(Handle, CutsLongWorkIntoLaunches) {
  const auto launches = [](uint64_t launch_work, size_t side, size_t depth) {
    softhalf_gpu_options options = softhalf_gpu_options_defaults();
    options.launch_work = launch_work;
    const devices::Handle gpu = OpenDevice(options);
    const softhalf_layout wide = softhalf_matrix(SOFTHALF_BF16, side, depth);
    const softhalf_layout square = softhalf_matrices(SOFTHALF_FP32, 2, side, side);
    const Twin a(gpu.get(), Tensor::Filled(wide, 1)), c(gpu.get(), Tensor(square));
    const softhalf_gemm_args args = softhalf_gemm_defaults(wide, softhalf_transposed(wide), square);
    EXPECT_TRUE(Ok(softhalf_gpu_gemm(gpu.get(), &args, a, a, {}, c)));
    EXPECT_TRUE(c.Download().SameAs(Tensor::Filled(square, static_cast<double>(depth))));
    return softhalf_gpu_describe(gpu.get())->launches;
  };
  EXPECT_EQ(launches(0, 32, 1024), 1U);
  EXPECT_GE(launches(1 << 19, 32, 1024), 2U * 32 * 32 * 1024 / (1 << 19));
}

}  // namespace
}  // namespace test
