#include "header.h"

#include <cstring>
#include <nlohmann/json.hpp>
#include <optional>
#include <set>
#include <tuple>

#include "dtypes.h"

namespace softhalf::safetensors {
namespace {

using nlohmann::json;
using std::to_string;
using Numbers = std::vector<uint64_t>;

struct Entry {
  std::string dtype;
  Numbers shape, offsets;
};

// Takes the parser's events. A tree would hide a repeated name, and take many times the memory.
class Events final : public nlohmann::json_sax<json> {
 public:
  explicit Events(Metadata& metadata) : metadata_(metadata) {}

  bool null() override { return (depth_ == 1 && name_ == kMetadataKey) || Expect(kOther); }
  bool boolean(bool /*value*/) override { return Expect(kOther); }
  bool number_integer(int64_t /*value*/) override { return Expect(kOther); }
  bool number_float(double /*value*/, const std::string& /*text*/) override {
    return Expect(kOther);
  }
  bool binary(binary_t& /*value*/) override { return Expect(kOther); }

  bool number_unsigned(uint64_t value) override {
    if (Expected() == kCount) List()->push_back(value);
    return Expect(kCount);
  }

  bool string(std::string& value) override {
    if (Expected() == kText) (name_ == kMetadataKey ? metadata_[field_] : entry_->dtype) = value;
    return Expect(kText);
  }

  bool start_array(size_t /*size*/) override { return Expect(kList) && ++depth_; }

  bool start_object(size_t /*size*/) override {
    if (depth_ == 1) fields_.clear();
    if (depth_ == 1 && name_ != kMetadataKey) {
      const auto [place, is_new] = entries.try_emplace(name_);
      if (!is_new) return Repeated();
      entry_ = &place->second;
    }
    return Expect(kObject) && ++depth_;
  }

  bool key(std::string& key) override {
    if (depth_ <= 2) (depth_ == 1 ? name_ : field_) = key;
    return depth_ != 2 || fields_.insert(key).second || Repeated();
  }

  bool end_array() override { return end_object(); }

  bool end_object() override {
    if (--depth_ != 1 || name_ == kMetadataKey) return true;
    for (const char* field : {"data_offsets", "shape", "dtype"}) {
      if (fields_.count(field) == 0) failure = Place() + " has no " + field;
    }
    return failure.empty();
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const json::exception& /*error*/) override {
    failure = "the header is not JSON in UTF-8, at its byte " + to_string(position);
    return false;
  }

  std::map<std::string, Entry> entries;
  std::string failure;

 private:
  enum Kind { kObject, kText, kList, kCount, kOther, kAnything };

  // The list that the present field fills, or null.
  Numbers* List() const {
    return field_ == "shape"          ? &entry_->shape
           : field_ == "data_offsets" ? &entry_->offsets
                                      : nullptr;
  }

  Kind Expected() const {
    if (depth_ < 2) return kObject;
    if (name_ == kMetadataKey || field_ == "dtype") return kText;
    if (List() != nullptr) return depth_ == 2 ? kList : kCount;
    return kAnything;
  }

  bool Expect(Kind kind) {
    constexpr const char* kWords[] = {"an object", "a string", "a list",
                                      "a list of whole numbers from 0"};
    const Kind expected = Expected();
    if (expected == kind || expected == kAnything) return true;
    failure = Place() + " must be " + kWords[expected];
    return false;
  }

  bool Repeated() {
    failure = Place() + " appears twice";
    return false;
  }

  std::string Place() const {
    if (depth_ == 0) return "the header";
    return depth_ == 1 ? Quoted(name_) : Quoted(field_) + " of " + Quoted(name_);
  }

  Metadata& metadata_;
  size_t depth_ = 0;
  std::string name_, field_;      // the last keys at depths 1 and 2
  std::set<std::string> fields_;  // those of the present name so far
  Entry* entry_ = nullptr;
};

// What else people get when they mean to download a model.
const char* OtherFormat(std::string_view file) {
  constexpr std::pair<std::string_view, const char*> kFormats[] = {
      {"version https://git-lfs", "a Git LFS pointer; run `git lfs pull`"},
      {"PK\3\4", "a zip archive, such as torch.save writes"},
      {"GGUF", "a GGUF file"},
      {"<", "a web page"}};
  for (const auto& [magic, name] : kFormats) {
    if (file.substr(0, magic.size()) == magic) return name;
  }
  return nullptr;
}

Status SplitFile(std::string_view file, std::string_view& header, std::string_view& data) {
  if (file.size() < kLengthBytes)
    return Status("it is truncated: it has only " + to_string(file.size()) + " bytes");
  uint64_t length = 0;
  std::memcpy(&length, file.data(), kLengthBytes);
  if (length > kMaxHeaderBytes) {
    if (const char* format = OtherFormat(file)) return Status(std::string("it is ") + format);
    return Status("its header would have " + to_string(length) + " bytes, over the limit of " +
                  to_string(kMaxHeaderBytes) + "; is it a safetensors file?");
  }
  file.remove_prefix(kLengthBytes);
  if (length > file.size()) {
    return Status("it is truncated: " + to_string(file.size()) + " of its header's " +
                  to_string(length) + " bytes are there");
  }
  header = file.substr(0, static_cast<size_t>(length));
  data = file.substr(header.size());
  return {};
}

// Nothing if they overflow, or end within a byte.
std::optional<uint64_t> BytesOf(const Numbers& shape, uint64_t bits) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return 0;
  for (const uint64_t size : shape) {
    if (__builtin_mul_overflow(bits, size, &bits)) return std::nullopt;
  }
  return bits % 8 == 0 ? std::optional(bits / 8) : std::nullopt;
}

// Empty if it has none.
std::string FaultOf(const Entry& entry, size_t data_bytes) {
  if (entry.offsets.size() != 2) return "needs two data_offsets";
  const Dtype* dtype = FindDtype(entry.dtype);
  if (dtype == nullptr) return "has the unknown dtype " + Quoted(entry.dtype);
  const uint64_t begin = entry.offsets.front(), end = entry.offsets.back();
  if (end < begin) return "ends before it begins";
  const std::optional<uint64_t> bytes = BytesOf(entry.shape, dtype->bits);
  const auto is_addressable = [](uint64_t size) { return size == static_cast<size_t>(size); };
  if (!bytes || !std::all_of(entry.shape.begin(), entry.shape.end(), is_addressable))
    return "has an impossible shape";
  if (*bytes != end - begin)
    return "has " + to_string(end - begin) + " bytes, but its shape needs " + to_string(*bytes);
  if (end > data_bytes) {
    return "ends at byte " + to_string(end) + " of data that has " + to_string(data_bytes) +
           ": the file is truncated";
  }
  return {};
}

// The format allows no byte that belongs to two tensors, or to none.
Status CheckCover(const std::map<std::string, Entry>& entries, size_t data_bytes) {
  std::vector<std::tuple<uint64_t, uint64_t, const std::string*>> spans;
  spans.reserve(entries.size());
  for (const auto& [name, entry] : entries)
    spans.emplace_back(entry.offsets.front(), entry.offsets.back(), &name);
  std::sort(spans.begin(), spans.end());
  uint64_t covered = 0;
  for (const auto& [begin, end, name] : spans) {
    if (begin < covered) return Status(Quoted(*name) + " overlaps another tensor");
    if (begin > covered)
      return Status("the bytes before " + Quoted(*name) + " belong to no tensor");
    covered = end;
  }
  if (covered == data_bytes) return {};
  return Status("its last " + to_string(data_bytes - covered) + " bytes belong to no tensor");
}

}  // namespace

std::string Quoted(std::string_view name) {
  return json(name.substr(0, 200)).dump(-1, ' ', false, json::error_handler_t::replace);
}

Status ReadHeader(std::string_view file, Tensors& tensors, Metadata& metadata) {
  std::string_view header, data;
  if (Status status = SplitFile(file, header, data); !status.ok()) return status;
  Events events(metadata);
  if (!json::sax_parse(header, &events)) return Status(events.failure);
  for (const auto& [name, entry] : events.entries) {
    if (const std::string fault = FaultOf(entry, data.size()); !fault.empty())
      return Status(Quoted(name) + " " + fault);
    const auto begin = static_cast<size_t>(entry.offsets.front());
    tensors[name] = {entry.dtype,
                     {entry.shape.begin(), entry.shape.end()},
                     data.data() + begin,
                     static_cast<size_t>(entry.offsets.back()) - begin};
  }
  return CheckCover(events.entries, data.size());
}

}  // namespace softhalf::safetensors
