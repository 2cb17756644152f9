#pragma once

#include <concepts>
#include <span>
#include <string>
#include <string_view>

namespace plumb::core {

// `text` as a JSON string, with its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

// `text` with the same replacement, and with a question mark for each control character.
std::string valid_utf8(std::string_view text);

// A JSON object on one line, with its members in the order in which they were added:
//   JsonObject().add("rank", 3).add("place", "main.c:12").text()
class JsonObject {
 public:
  JsonObject& add(std::string_view key, std::string_view text) {
    return add_encoded(key, json_string(text));
  }
  template <std::integral Integer>
  JsonObject& add(std::string_view key, Integer number) {
    if constexpr (std::same_as<Integer, bool>) {
      return add_encoded(key, number ? "true" : "false");
    } else {
      return add_encoded(key, std::to_string(number));
    }
  }
  JsonObject& add(std::string_view key, const JsonObject& object) {
    return add_encoded(key, object.text());
  }
  JsonObject& add(std::string_view key, std::span<const JsonObject> array);
  // `value` is JSON already.
  JsonObject& add_encoded(std::string_view key, std::string_view value);

  std::string text() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

}  // namespace plumb::core
