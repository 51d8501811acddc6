#include "softhalf/safetensors.hpp"

#include <gtest/gtest.h>
#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "softhalf/softhalf.hpp"

namespace {

namespace fs = std::filesystem;
using softhalf::TensorView;
using softhalf::safetensors::Checkpoint;
using softhalf::safetensors::Status;
using std::string;

string FileOf(const string& header, const string& data = "") {
  string length(8, '\0');
  for (size_t i = 0; i < 4; ++i) length[i] = static_cast<char>(header.size() >> 8 * i);
  return length + header + data;
}

string Entry(const string& dtype, const string& shape, const string& offsets) {
  return R"({"dtype":")" + dtype + R"(","shape":[)" + shape + R"(],"data_offsets":[)" + offsets +
         "]}";
}

testing::AssertionResult Says(const Status& status, const string& cause) {
  if (!status.ok() && string(status.message()).find(cause) != string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << "expected <" << cause << "> in <" << status.message() << ">";
}

const string kOneTwo("\x80\x3f\x00\x40", 4);  // in bf16

TEST(Parse, ReadsInPlaceUnlessThatIsNotAligned) {
  for (size_t padding = 0; padding < 8; ++padding) {
    const string file =
        FileOf("{\"w\":" + Entry("BF16", "1,2", "0,4") + "}" + string(padding, ' '), kOneTwo);
    Checkpoint checkpoint;
    ASSERT_TRUE(checkpoint.parse(file.data(), file.size()).ok());
    const auto& w = *checkpoint.find("w");
    EXPECT_EQ(w.data == &file[file.size() - 4], file.size() % 2 == 0);
    float product = 0;
    ASSERT_TRUE(
        softhalf::gemm(nullptr, w, softhalf::Input(w).transposed(), softhalf::View(&product, 1, 1))
            .ok());
    EXPECT_EQ(product, 5);
  }
}

TEST(Parse, TakesWhatRealWritersWrite) {
  const string tensors =
      "\"scalar\":" + Entry("F32", "", "0,4") + ",\n \"\\u00e9\": " + Entry("F16", "3,0", "4,4") +
      R"(,"small":{"later":[1,{"shape":-1}],)" + Entry("F8_E4M3", "2", "4,6").substr(1);
  for (const char* metadata :
       {"", R"("__metadata__":null,)", R"("__metadata__":{"shape":"pt"},)"}) {
    const string file = FileOf(" {" + (metadata + tensors) + "}\n", "abcdef");
    Checkpoint checkpoint;
    const Status status = checkpoint.parse(file.data(), file.size());
    ASSERT_TRUE(status.ok()) << status.message();
    EXPECT_EQ(checkpoint.tensors().size(), 3U);
    EXPECT_EQ(checkpoint.find("scalar")->layout().rank, 0U);
    EXPECT_EQ(checkpoint.find("é")->shape, (std::vector<size_t>{3, 0}));
    EXPECT_EQ(checkpoint.metadata["shape"],
              string(metadata).find("pt") != string::npos ? "pt" : "");
    float wide[2];
    EXPECT_EQ(copy(nullptr, *checkpoint.find("small"), TensorView(wide, {2})).code(),
              SOFTHALF_BAD_DTYPE);
  }
}

TEST(Parse, NamesTheCauseAndKeepsItsContents) {
  const auto one = [](const string& entry, size_t bytes) {
    return FileOf("{\"w\":" + entry + "}", string(bytes, 'x'));
  };
  const string byte = Entry("U8", "1", "0,1"), good = one(byte, 1);
  const std::pair<string, const char*> cases[] = {
      {"", "only 0 bytes"},
      {good.substr(0, 20), "truncated: 12 of its header's"},
      {one(byte, 0), "the file is truncated"},
      {one(byte, 3), "last 2 bytes belong to no tensor"},
      {string("\x01\xe1\xf5\x05\0\0\0\0{}", 10), "100000001 bytes, over the limit"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"PK\3\4 and so on", "torch.save"},
      {FileOf("[]"), "the header must be an object"},
      {FileOf("{}x"), "not JSON"},
      {FileOf("{\"\xff\":1}"), "not JSON in UTF-8"},
      {FileOf(R"({"__metadata__":{"a":1}})"), R"("a" of "__metadata__" must be a string)"},
      {one("7", 0), R"("w" must be an object)"},
      {one("{}", 0), "has no dtype"},
      {one(R"({"dtype":"U8"})", 0), "has no shape"},
      {one(R"({"shape":[],"shape":[]})", 0), R"("shape" of "w" appears twice)"},
      {one(byte + ",\"w\":" + byte, 1), R"("w" appears twice)"},
      {one(byte + ",\"x\":" + byte, 1), "overlaps"},
      {one(Entry("U8", "1", "1,2"), 2), R"(the bytes before "w")"},
      {one(Entry("U8", "1", "0"), 1), "two data_offsets"},
      {one(Entry("U8", "1", "1,0"), 1), "ends before it begins"},
      {one(Entry("Q4", "1", "0,1"), 1), R"(unknown dtype "Q4")"},
      {one(Entry("U8", "-1", "0,1"), 1), "whole numbers"},
      {one(Entry("U8", "1.0", "0,1"), 1), "whole numbers"},
      {one(Entry("U8", "[1]", "0,1"), 1), "whole numbers"},
      {one(Entry("F32", "2", "0,4"), 4), "has 4 bytes, but its shape needs 8"},
      {one(Entry("F4", "3", "0,1"), 1), "impossible shape"},
      {one(Entry("U8", "4294967296,4294967296", "0,0"), 0), "impossible shape"}};
  Checkpoint checkpoint;
  ASSERT_TRUE(checkpoint.parse(good.data(), good.size()).ok());
  for (const auto& [file, cause] : cases) {
    EXPECT_TRUE(Says(checkpoint.parse(file.data(), file.size()), cause));
    EXPECT_EQ(checkpoint.find("w")->data, &good.back());
  }
}

class Files : public testing::Test {
 protected:
  Files() {
    fs::create_directory(folder_);
    EXPECT_TRUE(saved_.add("a", TensorView(bytes_, {3})).ok());
    EXPECT_TRUE(saved_.add("b", TensorView(values_, {2, 3}).permuted({1, 0})).ok());
    saved_.metadata["format"] = "pt";
  }
  ~Files() override { fs::remove_all(folder_); }

  void ExpectSaved(const string& path) const {
    Checkpoint opened;
    const Status status = opened.open(path);
    ASSERT_TRUE(status.ok()) << status.message();
    EXPECT_EQ(opened.metadata, saved_.metadata);
    EXPECT_EQ(opened.find("b")->shape, (std::vector<size_t>{3, 2}));
    const auto* b = static_cast<const float*>(opened.find("b")->data);
    EXPECT_EQ(std::vector(b, b + 6), (std::vector<float>{1, 4, 2, 5, 3, 6}));
    EXPECT_EQ(string(static_cast<const char*>(opened.find("a")->data), 3), "xyz");
  }

  long CountFiles() const { return std::distance(fs::directory_iterator(folder_), {}); }

  const string folder_ = testing::TempDir() + "softhalf-" + std::to_string(getpid());
  const string file_ = folder_ + "/model.safetensors", index_ = file_ + ".index.json";
  const uint8_t bytes_[3] = {'x', 'y', 'z'};
  const float values_[6] = {1, 2, 3, 4, 5, 6};
  Checkpoint saved_;
};

TEST_F(Files, WhatIsSavedOpens) {
  ASSERT_TRUE(saved_.save(file_).ok());
  ExpectSaved(file_);
  ExpectSaved(folder_);
}

TEST_F(Files, AnOpenFileCanBeSavedOntoItselfThroughALink) {
  const string link = folder_ + "/link";
  constexpr auto kPrivate = fs::perms::owner_read | fs::perms::owner_write;
  ASSERT_TRUE(saved_.save(file_).ok());
  fs::permissions(file_, kPrivate);
  fs::create_symlink(file_, link);
  Checkpoint opened;
  ASSERT_TRUE(opened.open(link).ok());
  saved_.metadata["step"] = opened.metadata["step"] = "2";
  ASSERT_TRUE(opened.save(link).ok());
  EXPECT_TRUE(fs::is_symlink(link));
  EXPECT_EQ(fs::status(file_).permissions(), kPrivate);
  ExpectSaved(file_);
}

TEST_F(Files, AFailedSaveLeavesTheOldFile) {
  ASSERT_TRUE(saved_.save(file_).ok());
  Checkpoint other;
  ASSERT_TRUE(other.add("\xff", TensorView(bytes_, {3})).ok());
  EXPECT_TRUE(Says(other.save(file_), "must be UTF-8"));
  EXPECT_TRUE(Says(other.add("__metadata__", TensorView(bytes_, {3})), "reserves"));
  EXPECT_TRUE(Says(other.add("absent", {}), "not a valid tensor"));
  EXPECT_TRUE(Says(saved_.save(folder_), "not a plain file"));

  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit full = {20, usual.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &full);
  const Status status = saved_.save(file_);
  setrlimit(RLIMIT_FSIZE, &usual);
  EXPECT_TRUE(Says(status, "model.safetensors: File too large"));

  fs::permissions(file_, fs::perms::owner_read);
  EXPECT_TRUE(Says(saved_.save(file_), "read-only"));
  ExpectSaved(file_);
  EXPECT_EQ(CountFiles(), 1);
}

TEST_F(Files, ShardsOpenByFolderOrIndex) {
  ASSERT_TRUE(saved_.save_shards(folder_, 10).ok());
  EXPECT_EQ(CountFiles(), 3);
  ExpectSaved(folder_);
  ExpectSaved(index_);
  EXPECT_TRUE(Says(saved_.save_shards(folder_, 10), "holds a checkpoint already"));
}

TEST_F(Files, FailedShardsAreRemoved) {
  ASSERT_TRUE(saved_.add("\xff", TensorView(values_, {6})).ok());
  EXPECT_TRUE(Says(saved_.save_shards(folder_, 10), "must be UTF-8"));
  EXPECT_EQ(CountFiles(), 0);
}

TEST_F(Files, ABadIndexIsNamed) {
  Checkpoint opened;
  EXPECT_TRUE(Says(opened.open(folder_), "it has neither model.safetensors nor"));
  for (const char* shard : {"/one", "/two"}) ASSERT_TRUE(saved_.save(folder_ + shard).ok());
  const std::pair<const char*, const char*> cases[] = {
      {"{", "index.json: it is not JSON"},
      {"[]", "no weight_map"},
      {R"({"weight_map":{"a":"../one"}})", "must be a file beside it"},
      {R"({"weight_map":{"a":"three"}})", "three: No such file"},
      {R"({"weight_map":{"c":"one"}})", R"(one: it lacks "c")"},
      {R"({"weight_map":{"a":"one","b":"two"}})", R"(two: "a" is in another shard too)"}};
  for (const auto& [index, cause] : cases) {
    std::ofstream(index_) << index;
    EXPECT_TRUE(Says(opened.open(folder_), cause));
    EXPECT_TRUE(opened.tensors().empty());
  }
}

}  // namespace
