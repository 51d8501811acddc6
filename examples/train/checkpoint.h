// The checkpoint file. docs/training.md gives its format.
#ifndef SOFTHALF_EXAMPLES_TRAIN_CHECKPOINT_H_
#define SOFTHALF_EXAMPLES_TRAIN_CHECKPOINT_H_

#include <cstdint>
#include <cstring>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// FNV-1a.
uint64_t Hash(std::string_view bytes);

// Numbers as little-endian bytes. An archive either writes or reads, so one function that passes
// each field to it serves for saving and for loading.
class Archive {
 public:
  static constexpr size_t kHeaderBytes = 40;

  // For writing, after what `body` holds.
  explicit Archive(std::string body = {}) : bytes_(std::move(body)) {}
  // For reading. Throws std::runtime_error if the file is not a whole checkpoint of this version.
  static Archive Parse(std::string file, const std::string& path);
  // The same, or nothing if there is no such file.
  static std::optional<Archive> Load(const std::string& path);

  template <class T>
  void operator()(T& value) {
    using Word = std::conditional_t<sizeof(T) == 2, uint16_t,
                                    std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>>;
    static_assert(sizeof(Word) == sizeof(T) && std::is_trivial_v<T>);
    Word word = 0;
    std::memcpy(&word, &value, sizeof word);
    word = static_cast<Word>(Transfer(word, sizeof word));
    std::memcpy(static_cast<void*>(&value), &word, sizeof word);
  }

  // The reader knows the size already.
  template <class T>
  void operator()(std::vector<T>& values) {
    for (T& value : values) (*this)(value);
  }

  // A checksum finds damage, but not a file that another program wrote. Throws unless `holds`.
  void Expect(bool holds, const char* field) const;
  // Throws unless all has been read.
  void ExpectEnd() const;

  // The header, and then what was written.
  std::string File() const;

  const std::string& bytes() const { return bytes_; }

 private:
  // Writes and returns `word`, or returns what it reads.
  uint64_t Transfer(uint64_t word, size_t size);

  std::string bytes_;
  std::string source_;  // the path, when reading
  size_t cursor_ = 0;
};

#endif  // SOFTHALF_EXAMPLES_TRAIN_CHECKPOINT_H_
