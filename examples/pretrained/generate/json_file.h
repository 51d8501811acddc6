// The JSON files of a model's folder.
#ifndef SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_JSON_FILE_H_
#define SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_JSON_FILE_H_

#include <cmath>
#include <fstream>
#include <nlohmann/json.hpp>

#include "common.h"

using nlohmann::json;

// Values are copied and printed by recursion, which would overflow the stack.
inline void RequireShallow(const json& value, int depth = 0) {
  if (!value.is_structured()) return;
  if (depth == 64) throw std::runtime_error("it is nested over 64 deep");
  for (const json& each : value) RequireShallow(each, depth + 1);
}

// Calls read(the file's value), and puts the file's name before any failure.
template <class Read>
void ReadJson(const std::string& path, const Read& read) try {
  std::ifstream file(path, std::ios::binary);
  Require(file.is_open(), "it cannot be opened");
  const json whole = json::parse(file);
  RequireShallow(whole);
  read(whole);
} catch (const std::exception& failure) {
  throw std::runtime_error(path + ": " + failure.what());
}

// Writers leave out a setting, or make it null.
inline bool Has(const json& object, const char* key) {
  return object.contains(key) && !object[key].is_null();
}

template <class T>
T Get(const json& object, const char* key, const T& otherwise) try {
  return Has(object, key) ? object[key].get<T>() : otherwise;
} catch (const json::type_error&) {
  throw std::runtime_error(std::string(key) + " has the wrong type");
}

inline int32_t TokenId(const json& id) {
  const double number = id.is_number() ? id.get<double>() : -1;
  if (number < 0 || number > INT32_MAX || number != std::floor(number))
    throw std::runtime_error(id.dump() + " is not a token id");
  return static_cast<int32_t>(number);
}

#endif  // SOFTHALF_EXAMPLES_PRETRAINED_GENERATE_JSON_FILE_H_
