// Byte-pair encoding: the `model` of a tokenizer.json.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_BPE_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_BPE_H_

#include <cstdint>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <unordered_map>
#include <vector>

using Tokens = std::vector<int32_t>;

class Bpe {
 public:
  Bpe() = default;
  explicit Bpe(const nlohmann::json& model);

  // Appends the tokens of one word.
  void Encode(const std::string& word, Tokens& tokens) const;

  const std::unordered_map<std::string, int32_t>& vocabulary() const { return vocabulary_; }
  // The name of the token for a byte of a character that has none, as in SentencePiece.
  static std::string ByteToken(int byte);

 private:
  struct Merge {
    int32_t rank, merged;
  };

  // -1 if there is none.
  int32_t Find(const std::string& token) const;
  Tokens Spell(const std::string& word) const;

  std::unordered_map<std::string, int32_t> vocabulary_;
  std::unordered_map<uint64_t, Merge> merges_;  // by pair
  int32_t unknown_ = -1;
  bool falls_back_on_bytes_ = false, fuses_unknown_ = false, takes_whole_words_ = false;
};

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_BPE_H_
