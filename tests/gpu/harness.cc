#include "gpu/harness.h"

#include <cstdlib>

namespace test {
namespace {

constexpr char kFiller = 0x5A;

// They are closed before main returns, while the drivers are still there.
class Handles : public testing::Environment {
 public:
  softhalf_gpu* With(size_t max_group_size, uint64_t launch_work) {
    const auto key = std::make_pair(max_group_size, launch_work);
    if (open_.count(key) == 0)
      open_.emplace(
          key, OpenDevice({sizeof(softhalf_gpu_options), max_group_size, 0, launch_work, nullptr}));
    return open_.at(key).get();
  }

  void TearDown() override { open_.clear(); }

 private:
  std::map<std::pair<size_t, uint64_t>, devices::Handle> open_;
};

auto* const handles = static_cast<Handles*>(testing::AddGlobalTestEnvironment(new Handles));

}  // namespace

devices::Handle OpenDevice(const softhalf_gpu_options& options) {
  const char* name = std::getenv("SOFTHALF_DEVICE");
  return devices::Open(name != nullptr ? name : devices::Names().at(0), &options);
}

softhalf_gpu* Gpu(size_t max_group_size, uint64_t launch_work) {
  return handles->With(max_group_size, launch_work);
}

softhalf_gpu* AnyGpu(Random& random) {
  const auto [max_group_size, launch_work] = random.Pick<std::pair<size_t, uint64_t>>(
      {{0, 0}, {0, 1}, {256, 0}, {256, 1}, {100, 1 << 22}, {16, 1}, {5, 0}, {1, 1 << 20}});
  return Gpu(max_group_size, launch_work);
}

testing::AssertionResult Refused(softhalf_status status, softhalf_code code,
                                 std::string_view start) {
  if (status.code == code && std::string_view(status.message).substr(0, start.size()) == start)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "status " << status.code << ", " << status.message;
}

Twin::Twin(softhalf_gpu* gpu, const Tensor& tensor, size_t elements_before)
    : gpu_(gpu), layout_(tensor.layout()) {
  if (tensor.data() == nullptr) return;
  const size_t offset = elements_before * softhalf_dtype_size(tensor.dtype());
  std::string bytes(offset, kFiller);
  bytes.append(static_cast<const char*>(tensor.data()), tensor.buffer().bytes());
  devices::Require(softhalf_gpu_allocate(gpu, bytes.size(), &buffer_), gpu);
  devices::Require(softhalf_gpu_upload(gpu, bytes.data(), bytes.size(), buffer_), gpu);
  buffer_.offset = offset;
}

Tensor Twin::Download() const {
  Tensor tensor(layout_);
  std::string before(buffer_.offset, 0);
  devices::Require(softhalf_gpu_download(gpu_, {buffer_.memory, 0}, before.size(), before.data()));
  devices::Require(softhalf_gpu_download(gpu_, buffer_, tensor.buffer().bytes(), tensor.data()));
  EXPECT_EQ(before, std::string(before.size(), kFiller));
  return tensor;
}

Tensor Values(Random& random, const softhalf_layout& layout) {
  Tensor tensor(layout);
  if (layout.dtype == SOFTHALF_NONE) return tensor;
  const size_t odds = random.OneIn(6) ? random.Between(2, tensor.count() + 2) : SIZE_MAX - 1;
  tensor.Fill([&] {
    if (!random.OneIn(odds)) return random.Spread(-6, 1);
    return random.Pick({0.0, -0.0, oracle::kInf, -oracle::kInf, oracle::kNaN});
  });
  return tensor;
}

Tensor Values(Random& random, const Shape& shape) {
  const softhalf_dtype dtype = random.OneIn(4) ? SOFTHALF_FP32 : random.Dtype();
  return Values(random, RowMajor(random, dtype, shape.batch, shape.rows, shape.cols));
}

}  // namespace test
