#include "bpe.h"

#include <cstdio>
#include <queue>

#include "json_file.h"
#include "text.h"

namespace {

uint64_t Pair(uint32_t left, uint32_t right) { return uint64_t{left} << 32 | right; }

}  // namespace

Bpe::Bpe(const json& model)
    : falls_back_on_bytes_(Get(model, "byte_fallback", false)),
      fuses_unknown_(Get(model, "fuse_unk", false)),
      takes_whole_words_(Get(model, "ignore_merges", false)) {
  const auto type = Get<std::string>(model, "type", "BPE");
  Require(type == "BPE", "the model " + type + " is not supported");
  for (const char* key : {"continuing_subword_prefix", "end_of_word_suffix"})
    Require(Get<std::string>(model, key, "").empty(), std::string(key) + " is not supported");
  for (const auto& [name, id] : model.at("vocab").get_ref<const json::object_t&>())
    vocabulary_[name] = TokenId(id);
  if (Has(model, "unk_token")) unknown_ = Find(model["unk_token"]);
  int32_t rank = 0;
  for (const json& merge : model.at("merges")) {
    // Older files join the two by a space.
    const std::string text = merge.is_string() ? merge.get<std::string>() : "";
    const std::string left =
        merge.is_string() ? text.substr(0, text.find(' ')) : merge.at(0).get<std::string>();
    const std::string right =
        merge.is_string() ? text.substr(text.find(' ') + 1) : merge.at(1).get<std::string>();
    const int32_t first = Find(left), second = Find(right), merged = Find(left + right);
    if (first < 0 || second < 0 || merged < 0)
      Require(false, "the merge " + merge.dump() + " is not in the vocabulary");
    merges_[Pair(first, second)] = {rank++, merged};
  }
}

std::string Bpe::ByteToken(int byte) {
  char name[8];
  std::snprintf(name, sizeof name, "<0x%02X>", byte & 0xFF);
  return name;
}

int32_t Bpe::Find(const std::string& token) const {
  const auto found = vocabulary_.find(token);
  return found != vocabulary_.end() ? found->second : -1;
}

// A token for each character. Without an unknown token, one that has none is dropped.
Tokens Bpe::Spell(const std::string& word) const {
  Tokens symbols;
  for (const std::string_view character : Characters(word)) {
    Tokens own = {Find(std::string(character))};
    if (own[0] < 0 && falls_back_on_bytes_) {
      own.clear();
      for (const char byte : character) own.push_back(Find(ByteToken(byte)));
    }
    if (*std::min_element(own.begin(), own.end()) >= 0) {
      symbols.insert(symbols.end(), own.begin(), own.end());
    } else if (unknown_ >= 0 &&
               (!fuses_unknown_ || symbols.empty() || symbols.back() != unknown_)) {
      symbols.push_back(unknown_);
    }
  }
  return symbols;
}

// Merges the best pair, and of equal ones the first, until none is left. Symbols are a linked list
// and pairs wait in a heap, since SentencePiece's "word" is the whole text.
void Bpe::Encode(const std::string& word, Tokens& tokens) const {
  if (takes_whole_words_ && Find(word) >= 0) return tokens.push_back(Find(word));
  Tokens symbols = Spell(word);
  const size_t count = symbols.size();
  std::vector<size_t> before(count + 1), after(count);
  using Candidate = std::pair<int32_t, size_t>;  // a rank, and the place of the left symbol
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> heap;
  const auto merge_at = [&](size_t at) -> const Merge* {
    if (at >= count || after[at] == count) return nullptr;
    const auto found = merges_.find(Pair(symbols[at], symbols[after[at]]));
    return found != merges_.end() ? &found->second : nullptr;
  };
  const auto offer = [&](size_t at) {
    if (const Merge* merge = merge_at(at)) heap.emplace(merge->rank, at);
  };
  for (size_t at = 0; at < count; ++at) {
    before[at] = at - 1;
    after[at] = at + 1;
    offer(at);
  }
  while (!heap.empty()) {
    const auto [rank, at] = heap.top();
    heap.pop();
    const Merge* merge = merge_at(at);
    if (merge == nullptr || merge->rank != rank) continue;  // a neighbour has been merged since
    symbols[at] = merge->merged;
    symbols[after[at]] = -1;
    after[at] = after[after[at]];
    before[after[at]] = at;
    offer(before[at]);
    offer(at);
  }
  for (size_t at = 0; at < count; at = after[at]) tokens.push_back(symbols[at]);
}
