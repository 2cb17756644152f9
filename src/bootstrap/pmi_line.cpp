#include "bootstrap/pmi_line.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "base/text.hpp"

namespace plumb::core {

Result<PmiLine> PmiLine::parse(std::string_view text) {
  PmiLine line;
  for (std::string_view rest = text; !rest.empty();) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    const std::size_t equals = word.find('=');
    if (equals == std::string_view::npos) continue;
    if (line.fields_.size() == kMaxPmiFields) {
      return fail(Code::limit, "a PMI line has more than {} fields", kMaxPmiFields);
    }
    line.fields_.emplace_back(word.substr(0, equals), word.substr(equals + 1));
  }
  line.command_ = line.field("cmd").value_or("");
  if (line.command_.empty()) {
    return fail(Code::protocol, "{} is not a PMI-1 line", in_quotes(text));
  }
  return line;
}

std::optional<std::string_view> PmiLine::field(std::string_view key) const {
  for (const auto& [name, value] : fields_) {
    if (name == key) return value;
  }
  return std::nullopt;
}

std::optional<int> PmiLine::number(std::string_view key) const {
  return parse_decimal(field(key).value_or(""));
}

void PmiLineBuffer::append(std::string_view received) {
  text_.erase(0, std::exchange(taken_, 0));
  text_ += received;
}

Result<std::optional<PmiLine>> PmiLineBuffer::next() {
  const std::string_view rest = std::string_view(text_).substr(taken_);
  const std::string_view text = rest.substr(0, rest.find('\n'));
  if (text.size() > kMaxPmiLine) {
    return fail(Code::limit, "a PMI line is longer than {} bytes", kMaxPmiLine);
  }
  if (text.size() == rest.size()) return std::optional<PmiLine>();
  taken_ += text.size() + 1;
  PLUMB_LET(line, PmiLine::parse(text));
  return std::move(line);
}

std::optional<int> parse_decimal(std::string_view text) {
  int value = 0;
  const char* const end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc() || stop != end) return std::nullopt;
  return value;
}

std::string to_hex(ConstBytes bytes) { return fmt::format("{:02x}", fmt::join(bytes, "")); }

std::optional<ByteString> from_hex(std::string_view text) {
  if (text.size() % 2 != 0) return std::nullopt;
  ByteString bytes(text.size() / 2);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const char* const digits = &text[2 * i];
    unsigned char value = 0;
    if (std::from_chars(digits, digits + 2, value, 16).ptr != digits + 2) return std::nullopt;
    bytes[i] = std::byte{value};
  }
  return bytes;
}

}  // namespace plumb::core
