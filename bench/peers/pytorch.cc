#include "peers/pytorch.h"

#include <sstream>

#include "peers/library.h"

namespace bench {
namespace {

int (*run_python)(const char*) = nullptr;
bool has_ncnn = false;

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
  char ncnn[64] = {};
  run(("ncnn_rows = pytorch_rows.find_ncnn(" + Address(ncnn) + ")").c_str());
  has_ncnn = ncnn[0] != 0;
  Announce("ncnn", has_ncnn ? std::string(ncnn) + ", with all that the CPU has" : "not found");
}

void AddPyTorch(std::vector<Contender>& peers, const std::string& function,
                const std::vector<size_t>& shape, const std::vector<Array>& tensors,
                const std::function<bool()>& check, double work) {
  Operands operands;
  operands.reserve(tensors.size());
  for (const Array& tensor : tensors)
    operands.push_back({tensor, Dense(shape, kChannelsFirst, tensor.dtype())});
  AddPython(peers, std::string("PyTorch ") + NameOf(tensors[0].dtype()), "pytorch_rows." + function,
            operands, check, work);
}

bool HasNcnn() { return has_ncnn; }

void AddPython(std::vector<Contender>& peers, const std::string& name, const std::string& row,
               const Operands& tensors, const std::function<bool()>& check, double work) {
  if (run_python == nullptr) return;
  void (*callbacks[2])() = {};
  std::ostringstream call;
  call << "pytorch_rows.bind(" << Address(static_cast<void*>(callbacks)) << ", [";
  for (const auto& [values, layout] : tensors) {
    call << "(" << Address(values.data()) << ", " << layout.dtype;
    for (const auto& list : {layout.sizes, layout.strides}) {
      call << ", [";
      for (size_t axis = 0; axis < layout.rank; ++axis) call << list[axis] << ",";
      call << "]";
    }
    call << "),";
  }
  call << "], " << row << ")";
  if (run_python(call.str().c_str()) != 0) std::exit(1);
  const auto publish_and_check = [publish = callbacks[1], check, tensors] {
    publish();
    return !check || check();
  };
  peers.push_back({name, callbacks[0], publish_and_check, work});
}

}  // namespace bench
