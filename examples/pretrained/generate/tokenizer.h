// Hugging Face's tokenizer.json, with the steps that Llama-family models use.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_TOKENIZER_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_TOKENIZER_H_

#include <map>

#include "bpe.h"
#include "text.h"

class Tokenizer {
 public:
  // Refuses any other step by name.
  explicit Tokenizer(const std::string& folder);

  // Special tokens that are spelt out in the text count as such.
  Tokens Encode(std::string_view text) const;
  // The text of each token below `count`: perhaps part of a character, and none for a special one.
  Words Texts(size_t count) const;

 private:
  // Tokens that are found in the text before it is cut into words.
  using Added = std::map<std::string, int32_t, std::greater<>>;

  void ReadNormalizer(const nlohmann::json& step);
  void ReadPreTokenizer(const nlohmann::json& step);
  void ReadPostProcessor(const nlohmann::json& step);
  void ReadAddedToken(const nlohmann::json& token);
  std::string Normalize(std::string text) const;
  void EncodeWords(std::string_view text, bool is_first, Tokens& tokens) const;

  Bpe bpe_;
  std::vector<std::function<std::string(const std::string&)>> normalizers_;
  // Each cuts a word further. It is told whether that word starts the text.
  std::vector<std::function<Words(const std::string&, bool)>> pre_tokenizers_;
  bool is_byte_level_ = false;
  Added added_as_typed_, added_normalized_;
  Tokens prefix_, suffix_;
  std::map<size_t, std::string> added_texts_;
};

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_TOKENIZER_H_
