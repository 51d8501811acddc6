#include "tokenizer.h"

#include "json_file.h"

namespace {

constexpr const char* kSpaceMark = "▁";
constexpr const char* kGpt2Pattern =
    R"('s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+)";

// The character that stands for each byte: itself if it is printable, or else one from U+0100 on.
Words ByteAlphabet() {
  Words alphabet;
  for (int byte = 0, spare = 0x100; byte < 0x100; ++byte) {
    const bool is_printable = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    alphabet.push_back(Character(is_printable ? byte : spare++));
  }
  return alphabet;
}

[[noreturn]] void Refuse(const char* kind, const json& step) {
  throw std::runtime_error(std::string("the ") + kind + " " + Get<std::string>(step, "type", "") +
                           " is not supported in this form");
}

// Appends the longest added token at each place, and calls between(text, begin) on the rest.
template <class Added, class Between>
void FindAdded(std::string_view text, const Added& added, Tokens& tokens, const Between& between) {
  size_t begin = 0;
  for (size_t at = 0; at < text.size(); at = std::max(at + 1, begin)) {
    // They descend, so each comes before its own prefixes.
    for (auto token = added.lower_bound(text.substr(at));
         token != added.end() && token->first[0] == text[at]; ++token) {
      if (text.substr(at, token->first.size()) != token->first) continue;
      if (at > begin) between(text.substr(begin, at - begin), begin);
      tokens.push_back(token->second);
      begin = at + token->first.size();
      break;
    }
  }
  if (begin < text.size()) between(text.substr(begin), begin);
}

}  // namespace

Tokenizer::Tokenizer(const std::string& folder) {
  ReadJson(folder + "/tokenizer.json", [&](const json& file) {
    bpe_ = Bpe(file.at("model"));
    if (Has(file, "normalizer")) ReadNormalizer(file["normalizer"]);
    if (Has(file, "pre_tokenizer")) ReadPreTokenizer(file["pre_tokenizer"]);
    if (Has(file, "post_processor")) ReadPostProcessor(file["post_processor"]);
    for (const json& token : file.at("added_tokens")) ReadAddedToken(token);
  });
}

void Tokenizer::ReadNormalizer(const json& step) {
  const json& type = step.at("type");
  if (type == "Sequence") {
    for (const json& each : step.at("normalizers")) ReadNormalizer(each);
  } else if (type == "NFC") {
    normalizers_.emplace_back(ToNfc);
  } else if (type == "Prepend") {
    const std::string prefix = step.at("prepend");
    normalizers_.emplace_back([=](const std::string& text) { return prefix + text; });
  } else if (type == "Replace" && step.at("pattern").contains("String")) {
    const std::string from = step["pattern"]["String"], to = step.at("content");
    normalizers_.emplace_back([=](const std::string& text) { return Replaced(text, from, to); });
  } else {
    Refuse("normalizer", step);
  }
}

void Tokenizer::ReadPreTokenizer(const json& step) {
  const auto split = [&](const std::string& pattern) {
    pre_tokenizers_.emplace_back(
        [cut = Splitter(pattern)](const std::string& word, bool) { return cut(word); });
  };
  const json& type = step.at("type");
  if (type == "Sequence") {
    for (const json& each : step.at("pretokenizers")) ReadPreTokenizer(each);
  } else if (type == "Digits") {
    split(Get(step, "individual_digits", false) ? "\\p{N}" : "\\p{N}+");
  } else if (type == "Split" && step.at("behavior") == "Isolated" &&
             step.at("pattern").contains("Regex")) {
    split(step["pattern"]["Regex"]);
  } else if (type == "ByteLevel" && !Get(step, "add_prefix_space", true)) {
    is_byte_level_ = true;
    if (Get(step, "use_regex", true)) split(kGpt2Pattern);
    pre_tokenizers_.emplace_back([alphabet = ByteAlphabet()](const std::string& word, bool) {
      Words spelt(1);
      for (const unsigned char byte : word) spelt[0] += alphabet[byte];
      return spelt;
    });
  } else if (type == "Metaspace" && step.at("replacement") == kSpaceMark) {
    const auto scheme = Get<std::string>(step, "prepend_scheme", "always");
    pre_tokenizers_.emplace_back([=](const std::string& word, bool is_first) {
      const std::string marked = Replaced(word, " ", kSpaceMark);
      const bool wants_mark = scheme == "always" || (scheme == "first" && is_first);
      return Words{wants_mark && marked.rfind(kSpaceMark, 0) != 0 ? kSpaceMark + marked : marked};
    });
    if (Get(step, "split", true)) split("▁[^▁]*");
  } else {
    Refuse("pre-tokenizer", step);
  }
}

void Tokenizer::ReadPostProcessor(const json& step) {
  const json& type = step.at("type");
  if (type == "Sequence") {
    for (const json& each : step.at("processors")) ReadPostProcessor(each);
  } else if (type == "TemplateProcessing") {
    Tokens* side = &prefix_;
    for (const json& part : step.at("single")) {
      if (part.contains("Sequence")) {
        side = &suffix_;
        continue;
      }
      const std::string name = part.at("SpecialToken").at("id");
      for (const json& id : step.at("special_tokens").at(name).at("ids"))
        side->push_back(TokenId(id));
    }
  } else if (type != "ByteLevel") {  // which only trims offsets
    Refuse("post-processor", step);
  }
}

void Tokenizer::ReadAddedToken(const json& token) {
  const std::string text = token.at("content");
  const int32_t id = TokenId(token.at("id"));
  for (const char* key : {"lstrip", "rstrip", "single_word"})
    Require(!Get(token, key, false), std::string(key) + " of " + text + " is not supported");
  added_texts_[id] = Get(token, "special", false) ? "" : text;
  const bool is_normalized = Get(token, "normalized", false);
  if (const std::string sought = is_normalized ? Normalize(text) : text; !sought.empty())
    (is_normalized ? added_normalized_ : added_as_typed_)[sought] = id;
}

std::string Tokenizer::Normalize(std::string text) const {
  for (const auto& normalize : normalizers_) text = normalize(text);
  return text;
}

void Tokenizer::EncodeWords(std::string_view text, bool is_first, Tokens& tokens) const {
  Words words = {std::string(text)};
  for (const auto& cut : pre_tokenizers_) {
    Words parts;
    for (const std::string& word : words) {
      for (std::string& part : cut(word, is_first && parts.empty()))
        parts.push_back(std::move(part));
    }
    words = std::move(parts);
  }
  for (const std::string& word : words) bpe_.Encode(word, tokens);
}

Tokens Tokenizer::Encode(std::string_view text) const {
  Characters(text);  // refuses what is not UTF-8
  Tokens tokens = prefix_;
  FindAdded(text, added_as_typed_, tokens, [&](std::string_view typed, size_t outer) {
    FindAdded(Normalize(std::string(typed)), added_normalized_, tokens,
              [&](std::string_view plain, size_t inner) {
                EncodeWords(plain, outer + inner == 0, tokens);
              });
  });
  tokens.insert(tokens.end(), suffix_.begin(), suffix_.end());
  return tokens;
}

Words Tokenizer::Texts(size_t count) const {
  std::unordered_map<std::string, char> bytes;
  const Words alphabet = ByteAlphabet();
  for (int byte = 0; byte < 0x100; ++byte)
    bytes[is_byte_level_ ? alphabet[byte] : Bpe::ByteToken(byte)] = static_cast<char>(byte);
  Words texts(count);
  for (const auto& [name, token] : bpe_.vocabulary()) {
    if (static_cast<size_t>(token) >= count) continue;
    for (const std::string_view part :
         is_byte_level_ ? Characters(name) : std::vector<std::string_view>{name}) {
      const auto byte = bytes.find(std::string(part));
      texts[token] +=
          byte != bytes.end() ? std::string(1, byte->second) : Replaced(part, kSpaceMark, " ");
    }
  }
  for (const auto& [token, text] : added_texts_) {
    if (token < count) texts[token] = text;
  }
  return texts;
}
