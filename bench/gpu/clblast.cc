#include "../../ports/opencl/api.h"

#include <clblast.h>

#include <sstream>
#include <stdexcept>

#include "peer.h"
#include "softhalf/opencl.h"

namespace bench {
namespace {

constexpr clblast::Precision kSingle = clblast::Precision::kSingle;

using Settings = std::unordered_map<std::string, size_t>;

// The best of about 20 settings tried on PoCL, where CLBlast's defaults are far slower.
constexpr char kTunedForCpus[] =
    "GEMMK=0 KREG=1 KWG=32 KWI=8 MDIMA=1 MDIMC=1 MWG=32 NDIMB=1 NDIMC=1 NWG=8 SA=0 SB=0 STRM=0 "
    "STRN=0 VWM=16 VWN=8";

void Require(clblast::StatusCode code) {
  if (code != clblast::StatusCode::kSuccess)
    throw std::runtime_error("CLBlast gave status " + std::to_string(static_cast<int>(code)));
}

// From NAME=VALUE pairs, as clblast_tuner_xgemm prints them.
Settings Parse(const char* text) {
  Settings settings;
  std::istringstream words(text);
  for (std::string name; std::getline(words >> std::ws, name, '=');) words >> settings[name];
  return settings;
}

struct Setup {
  // CLBlast keeps one set for each device, so a change of turn pays for this once.
  void Apply(cl_device_id device) const {
    static const Setup* current = nullptr;
    if (current == this) return;
    Require(clblast::OverrideParameters(device, "Xgemm", kSingle, kernel));
    Require(clblast::OverrideParameters(device, "GemmRoutine", kSingle, routine));
    current = this;
  }

  std::string name;
  Settings kernel, routine;
};

struct Blas {
  std::vector<Contender> operator()(const Product& product, void* a, void* b, void* c) const {
    using clblast::Layout, clblast::Transpose;
    auto *const x = static_cast<cl_mem>(a), *const w = static_cast<cl_mem>(b),
                *const y = static_cast<cl_mem>(c);
    const size_t m = product.m, n = product.n, k = product.k,
                 pitch = product.b_is_transposed ? k : n;
    const Transpose b_order = product.b_is_transposed ? Transpose::kYes : Transpose::kNo;
    std::vector<Contender> contenders;
    if (m == 1) {
      const Transpose order = product.b_is_transposed ? Transpose::kNo : Transpose::kYes;
      contenders.push_back({"sgemv", [=, queue = queue]() mutable {
                              Require(clblast::Gemv(Layout::kRowMajor, order, n * k / pitch, pitch,
                                                    1.0f, w, 0, pitch, x, 0, 1, 0.0f, y, 0, 1,
                                                    &queue));
                            }});
      return contenders;
    }
    for (const Setup& setup : setups) {
      setup.Apply(device);
      // The workspace is allocated outside of the timing.
      size_t bytes = 0;
      cl_command_queue own = queue;
      Require(clblast::GemmTempBufferSize<float>(Layout::kRowMajor, Transpose::kNo, b_order, m, n,
                                                 k, 0, k, 0, pitch, 0, n, &own, bytes));
      const std::shared_ptr<_cl_mem> workspace(
          clCreateBuffer(context, CL_MEM_READ_WRITE, bytes + 1, nullptr, nullptr),
          clReleaseMemObject);
      contenders.push_back({setup.name, [=, &setup]() mutable {
                              setup.Apply(device);
                              Require(clblast::Gemm(Layout::kRowMajor, Transpose::kNo, b_order, m,
                                                    n, k, 1.0f, x, 0, k, w, 0, pitch, 0.0f, y, 0, n,
                                                    &own, nullptr, workspace.get()));
                            }});
    }
    return contenders;
  }

  cl_context context;
  cl_device_id device;
  cl_command_queue queue;  // the handle keeps these alive
  std::vector<Setup> setups;
};

}  // namespace

Peer OpenPeer(size_t device) {
  using softhalf::opencl::Query;
  Peer peer = {devices::Open("opencl:" + std::to_string(device)), {}, {}};
  Blas blas = {nullptr, nullptr, softhalf_opencl_queue(peer.gpu.get()), {{"sgemm", {}, {}}}};
  Query(blas.context, clGetCommandQueueInfo, blas.queue, CL_QUEUE_CONTEXT);
  Query(blas.device, clGetCommandQueueInfo, blas.queue, CL_QUEUE_DEVICE);
  Require(clblast::RetrieveParameters(blas.device, "Xgemm", kSingle, blas.setups[0].kernel));
  Require(clblast::RetrieveParameters(blas.device, "GemmRoutine", kSingle, blas.setups[0].routine));
  const char* tuned = std::getenv("SOFTHALF_CLBLAST_SETTINGS");
  if (tuned == nullptr && softhalf_gpu_describe(peer.gpu.get())->is_cpu != 0) tuned = kTunedForCpus;
  if (tuned != nullptr)
    blas.setups.push_back({"tuned", Parse(tuned), Parse("XGEMM_MIN_INDIRECT_SIZE=0")});
  peer.contenders = blas;
  peer.copy = [queue = blas.queue](void* from, void* to, size_t bytes) {
    if (clEnqueueCopyBuffer(queue, static_cast<cl_mem>(from), static_cast<cl_mem>(to), 0, 0, bytes,
                            0, nullptr, nullptr) != CL_SUCCESS) {
      throw std::runtime_error("clEnqueueCopyBuffer failed");
    }
  };
  return peer;
}

}  // namespace bench
