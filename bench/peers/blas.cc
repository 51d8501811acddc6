// OpenBLAS, MKL and oneDNN.
#include <cstdlib>

#include "peers/gemm_peers.h"
#include "peers/library.h"

namespace bench {
namespace {

constexpr int kRowMajor = 101, kPlain = 111, kTransposed = 112;

using Gemm = void(int, int, int, int, int, int, float, const void*, int, const void*, int, float,
                  float*, int);
using Gemv = void(int, int, int, int, float, const void*, int, const void*, int, float, float*,
                  int);

struct Sizes {
  explicit Sizes(const GemmShape& shape)
      : m(static_cast<int>(shape.m)),
        n(static_cast<int>(shape.n)),
        k(static_cast<int>(shape.k)),
        a_stride(shape.transposed_a ? m : k),
        b_stride(shape.transposed_b ? k : n) {}

  int m, n, k, a_stride, b_stride;
};

// `gemv` may be null.
GemmPeer Cblas(const std::string& name, softhalf_dtype dtype, Gemm* gemm, Gemv* gemv) {
  const auto prepare = [=](const GemmShape& shape, void* a, void* b,
                           float* c) -> std::function<void()> {
    const Sizes s(shape);
    if (s.m == 1 && gemv != nullptr) {
      if (shape.transposed_b)
        return [=] { gemv(kRowMajor, kPlain, s.n, s.k, 1, b, s.k, a, 1, 0, c, 1); };
      return [=] { gemv(kRowMajor, kTransposed, s.k, s.n, 1, b, s.n, a, 1, 0, c, 1); };
    }
    return [=] {
      gemm(kRowMajor, shape.transposed_a ? kTransposed : kPlain,
           shape.transposed_b ? kTransposed : kPlain, s.m, s.n, s.k, 1, a, s.a_stride, b,
           s.b_stride, 0, c, s.n);
    };
  };
  return {name, dtype, prepare};
}

GemmPeer SinglePrecision(const std::string& name, const Library& library) {
  return Cblas(name + " fp32", SOFTHALF_FP32, library.Get<Gemm>("cblas_sgemm"),
               library.Get<Gemv>("cblas_sgemv"));
}

void FindOpenBlas(const std::string& name, Library::Scope scope, std::vector<GemmPeer>& peers) {
  const Library library("libopenblas.so.0", scope);
  if (!library) return Announce(name, "not found");
  Announce(name, library.Get<const char*()>("openblas_get_config")());
  peers.push_back(SinglePrecision(name, library));
}

void FindMkl(std::vector<GemmPeer>& peers) {
  const Library library("libmkl_rt.so");
  if (!library) return Announce("MKL", "not found");
  char version[200] = {};
  library.Get<void(char*, int)>("MKL_Get_Version_String")(version, sizeof version - 1);
  const std::string text = version;
  Announce("MKL", text.substr(0, text.find("-Product")));
  peers.push_back(SinglePrecision("MKL", library));
  peers.push_back(
      Cblas("MKL bf16", SOFTHALF_BF16, library.Get<Gemm>("cblas_gemm_bf16bf16f32"), nullptr));
}

void FindOneDnn(std::vector<GemmPeer>& peers) {
  const Library library("libdnnl.so");
  if (!library) return Announce("oneDNN", "not found");
  const int* version = library.Get<const int*()>("dnnl_version")();
  Announce("oneDNN", std::to_string(version[0]) + "." + std::to_string(version[1]) + "." +
                         std::to_string(version[2]));
  const auto sgemm =
      library.Get<int(char, char, int64_t, int64_t, int64_t, float, const void*, int64_t,
                      const void*, int64_t, float, float*, int64_t)>("dnnl_sgemm");
  const auto prepare = [=](const GemmShape& shape, void* a, void* b, float* c) {
    return [=, s = Sizes(shape)] {
      sgemm(shape.transposed_a ? 'T' : 'N', shape.transposed_b ? 'T' : 'N', s.m, s.n, s.k, 1, a,
            s.a_stride, b, s.b_stride, 0, c, s.n);
    };
  };
  peers.push_back({"oneDNN fp32", SOFTHALF_FP32, prepare});
}

}  // namespace

void FindBlasPeers(std::vector<GemmPeer>& peers) {
  FindOpenBlas("OpenBLAS", Library::kPrivate, peers);
  FindOneDnn(peers);
  FindMkl(peers);
}

void FindOldOpenBlas(const std::string& core, std::vector<GemmPeer>& peers) {
  // It chooses its kernels as it loads.
  setenv("OPENBLAS_CORETYPE", core.c_str(), 1);
  FindOpenBlas("OpenBLAS " + core, Library::kCopy, peers);
  unsetenv("OPENBLAS_CORETYPE");
}

}  // namespace bench
