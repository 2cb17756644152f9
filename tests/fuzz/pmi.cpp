// PMI-1 lines. The first byte of the input says how much each read returns.

#include <algorithm>
#include <string>

#include "bootstrap/pmi_line.hpp"
#include "tests/fuzz/fuzz.hpp"

namespace plumb::core {
namespace {

std::string describe(const PmiLine& line) {
  const std::string_view value = line.field("value").value_or("");
  if (const auto bytes = from_hex(value)) {
    expect(2 * bytes->size() == value.size(), "hex has two digits per byte");
    expect(from_hex(to_hex(*bytes)) == bytes, "bytes survive hex");
  }
  return fmt::format("{}|{}|{}|{}\n", line.command(), value, line.number("size").value_or(-1),
                     line.succeeded());
}

std::string read_lines(std::string_view text, std::size_t piece) {
  PmiLineBuffer buffer;
  std::string seen;
  for (; !text.empty(); text.remove_prefix(std::min(piece, text.size()))) {
    buffer.append(text.substr(0, piece));
    while (true) {
      const auto line = buffer.next();
      if (!line.ok()) return seen + "refused";
      if (!line->has_value()) break;
      seen += describe(**line);
    }
  }
  return seen;
}

}  // namespace

void fuzz(ConstBytes input) {
  if (input.empty()) return;
  const std::size_t piece = 1 + std::to_integer<std::size_t>(input.front());
  const std::string_view text = as_text(input.subspan(1));
  expect(read_lines(text, piece) == read_lines(text, input.size()),
         "the lines do not depend on the reads");
}

}  // namespace plumb::core
