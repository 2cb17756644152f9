#include "diagnosis/json.hpp"

// The streams would bring the C++ runtime's locales into every adapter.
#define JSON_NO_IO
#include <nlohmann/json.hpp>

namespace plumb::core {

std::string json_string(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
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
