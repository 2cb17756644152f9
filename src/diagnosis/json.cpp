#include "diagnosis/json.hpp"

#include <algorithm>

// The streams would bring the C++ runtime's locales into every adapter.
#define JSON_NO_IO
#include <nlohmann/json.hpp>

namespace plumb::core {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
  std::string plain(text);
  std::ranges::replace_if(
      plain, [](unsigned char byte) { return byte < ' '; }, '?');
  // Now only quotes and backslashes are escaped.
  const std::string encoded = json_string(plain);
  plain.clear();
  for (std::size_t i = 1; i + 1 < encoded.size(); ++i) {
    if (encoded[i] == '\\') ++i;
    plain += encoded[i];
  }
  return plain;
}

JsonObject& JsonObject::add(std::string_view key, std::span<const JsonObject> array) {
  std::string items;
  for (const JsonObject& item : array) items.append(items.empty() ? "" : ",").append(item.text());
  return add_encoded(key, "[" + items + "]");
}

JsonObject& JsonObject::add_encoded(std::string_view key, std::string_view value) {
  members_.append(members_.empty() ? "" : ",").append(json_string(key)).append(":").append(value);
  return *this;
}

}  // namespace plumb::core
