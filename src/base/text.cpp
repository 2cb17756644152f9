#include "base/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <numeric>

namespace plumb::core {
namespace {

constexpr std::string_view kWhiteSpace = " \t\r\n";
constexpr std::size_t kLongestEcho = 80;

char lower_case(char letter) {
  return letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
}

bool same_letter(char one, char other) { return lower_case(one) == lower_case(other); }

bool is_one_of(std::string_view word, std::initializer_list<std::string_view> spellings) {
  return std::any_of(spellings.begin(), spellings.end(),
                     [&](std::string_view spelling) { return same_word(word, spelling); });
}

// Reads the number that `text` starts with, and leaves its unit in `text`.
template <class Number, class Format>
std::optional<Number> take_number(std::string_view& text, Format format) {
  if (text.empty()) return std::nullopt;
  Number number{};
  const auto read = std::from_chars(text.data(), text.data() + text.size(), number, format);
  if (read.ec != std::errc()) return std::nullopt;
  text = trimmed(text.substr(read.ptr - text.data()));
  return number;
}

std::optional<std::uint64_t> bytes_per(std::string_view unit) {
  if (is_one_of(unit, {"", "b", "byte", "bytes"})) return 1;
  const std::size_t prefix = std::string_view("kmgt").find(lower_case(unit.front()));
  if (prefix == std::string_view::npos || !is_one_of(unit.substr(1), {"", "b", "ib"})) {
    return std::nullopt;
  }
  return std::uint64_t{1024} << (10 * prefix);
}

std::optional<double> milliseconds_per(std::string_view unit) {
  if (is_one_of(unit, {"ms", "msec"})) return 1;
  if (is_one_of(unit, {"", "s", "sec", "secs", "second", "seconds"})) return 1000;
  if (is_one_of(unit, {"m", "min", "mins", "minute", "minutes"})) return 60'000;
  if (is_one_of(unit, {"h", "hour", "hours"})) return 3'600'000;
  return std::nullopt;
}

// Levenshtein's, keeping one row of the table.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (same_letter(letter, to[column - 1]) ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(kWhiteSpace);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kWhiteSpace) + 1 - first);
}

bool same_word(std::string_view one, std::string_view other) {
  one = trimmed(one);
  other = trimmed(other);
  return std::equal(one.begin(), one.end(), other.begin(), other.end(), same_letter);
}

std::vector<std::string_view> list_items(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> items;
  std::size_t start = text.find_first_not_of(separators);
  while (start != std::string_view::npos) {
    const std::size_t end = text.find_first_of(separators, start);
    items.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return items;
}

std::optional<bool> parse_flag(std::string_view text) {
  if (is_one_of(text, {"true", "yes", "on", "1"})) return true;
  if (is_one_of(text, {"false", "no", "off", "0"})) return false;
  return std::nullopt;
}

std::optional<std::uint64_t> parse_size(std::string_view text) {
  text = trimmed(text);
  const bool hexadecimal = same_word(text.substr(0, 2), "0x");
  if (hexadecimal) text.remove_prefix(2);
  const auto number = take_number<std::uint64_t>(text, hexadecimal ? 16 : 10);
  const auto unit = bytes_per(text);
  if (!number || !unit || *number > std::numeric_limits<std::uint64_t>::max() / *unit) {
    return std::nullopt;
  }
  return *number * *unit;
}

std::optional<std::chrono::milliseconds> parse_duration(std::string_view text) {
  text = trimmed(text);
  const auto number = take_number<double>(text, std::chars_format::fixed);
  const auto unit = milliseconds_per(text);
  if (!number || !unit) return std::nullopt;
  const std::chrono::duration<double, std::milli> duration(*number * *unit);
  if (std::isnan(*number) || duration.count() < 1 || duration > kMaxDuration) return std::nullopt;
  return std::chrono::round<std::chrono::milliseconds>(duration);
}

std::string_view nearest_name(std::string_view text, std::span<const std::string_view> names) {
  text = text.substr(0, kLongestEcho);
  return *std::min_element(names.begin(), names.end(), [&](auto one, auto other) {
    return edit_distance(text, one) < edit_distance(text, other);
  });
}

std::string in_quotes(std::string_view text) {
  std::string shown(text.substr(0, kLongestEcho));
  std::replace_if(
      shown.begin(), shown.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7f; },
      '?');
  return fmt::format("\"{}{}\"", shown, text.size() > kLongestEcho ? "..." : "");
}

}  // namespace plumb::core
