#include "gpu/harness.h"

#include <cstdlib>

namespace test {
namespace {

std::string DeviceName() {
  const char* name = std::getenv("SOFTHALF_DEVICE");
  return name != nullptr ? name : devices::Names().at(0);
}

// They are closed before main returns, while the drivers are still there.
class Handles : public testing::Environment {
 public:
  softhalf_gpu* With(size_t max_group_size, uint64_t launch_work) {
    const auto key = std::make_pair(max_group_size, launch_work);
    if (open_.count(key) == 0) {
      const softhalf_gpu_options options = {sizeof options, max_group_size, 0, launch_work,
                                            nullptr};
      const softhalf_gpu* other = open_.empty() ? nullptr : open_.begin()->second.get();
      open_.emplace(key, devices::OpenBeside(other, DeviceName(), &options));
    }
    return open_.at(key).get();
  }

  void TearDown() override { open_.clear(); }

 private:
  std::map<std::pair<size_t, uint64_t>, devices::Handle> open_;
};

auto* const handles = static_cast<Handles*>(testing::AddGlobalTestEnvironment(new Handles));

}  // namespace

devices::Handle OpenDevice(const softhalf_gpu_options& options) {
  return devices::Open(DeviceName(), &options);
}

softhalf_gpu* Gpu(size_t max_group_size, uint64_t launch_work) {
  return handles->With(max_group_size, launch_work);
}

calls::Settings OnAnyGpu(Random& random) {
  calls::Settings settings;
  settings.gpu = AnyGpu(random);
  const softhalf_gpu_info& device = *softhalf_gpu_describe(settings.gpu);
  settings.gpu_flushes = device.flushes_subnormals != 0;
  settings.small = strstr(device.name, "Oclgrind") != nullptr;
  return settings;
}

softhalf_gpu* AnyGpu(Random& random) {
  const auto [max_group_size, launch_work] = random.Pick<std::pair<size_t, uint64_t>>(
      {{0, 0}, {0, 1}, {256, 0}, {256, 1}, {100, 1 << 22}, {16, 1}, {5, 0}, {1, 1 << 20}});
  return Gpu(max_group_size, launch_work);
}

Twin::Twin(softhalf_gpu* gpu, const Tensor& tensor) : gpu_(gpu), layout_(tensor.layout()) {
  devices::Require(softhalf_gpu_allocate(gpu, tensor.bytes(), &buffer_), gpu);
  devices::Require(softhalf_gpu_upload(gpu, tensor.data(), tensor.bytes(), buffer_), gpu);
}

Tensor Twin::Download() const {
  Tensor tensor(layout_);
  devices::Require(softhalf_gpu_download(gpu_, buffer_, tensor.bytes(), tensor.data()));
  return tensor;
}

}  // namespace test
