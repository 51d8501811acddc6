#include "peers/pytorch.h"

#include <sstream>

#include "peers/library.h"

namespace bench {
namespace {

int (*run_python)(const char*) = nullptr;

std::string Address(const void* pointer) {
  return std::to_string(reinterpret_cast<uintptr_t>(pointer));
}

}  // namespace

void FindPyTorch() {
  const Library python("libpython3.so", Library::kGlobal);
  if (!python || python.prefix().empty()) return Announce("PyTorch", "not found");
  setenv("PYTHONHOME", python.prefix().c_str(), 1);
  setenv("PYTHONPATH", SOFTHALF_PEERS_SOURCE, 1);
  setenv("PYTHONDONTWRITEBYTECODE", "1", 1);
  python.Get<void(int)>("Py_InitializeEx")(0);
  const auto run = python.Get<int(const char*)>("PyRun_SimpleString");
  char version[64] = {};
  if (run(("import pytorch_rows; pytorch_rows.start(" + Address(version) + ")").c_str()) != 0)
    return Announce("PyTorch", "failed to start");
  run_python = run;
  Announce("PyTorch", version);
}

void AddPyTorch(std::vector<Contender>& peers, const std::string& function,
                const std::vector<size_t>& shape, const std::vector<Array>& tensors,
                const std::function<bool()>& check, double work) {
  if (run_python == nullptr) return;
  const std::string dtype = NameOf(tensors[0].dtype());
  void (*callbacks[2])() = {};
  std::ostringstream call;
  call << "pytorch_rows.bind(pytorch_rows." << function << ", '" << dtype << "', [";
  for (const size_t size : shape) call << size << ",";
  call << "], [";
  for (const Array& tensor : tensors) call << Address(tensor.data()) << ",";
  call << "], " << Address(static_cast<void*>(callbacks)) << ")";
  if (run_python(call.str().c_str()) != 0) std::exit(1);
  const auto publish_and_check = [publish = callbacks[1], check, tensors] {
    publish();
    return check();
  };
  peers.push_back({"PyTorch " + dtype, callbacks[0], publish_and_check, work});
}

}  // namespace bench
