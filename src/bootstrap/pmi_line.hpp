#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "bootstrap/exchange.hpp"

// The lines of the PMI-1 wire protocol, for its client and its server alike.
//
// PMI-1 costs a round trip per rank to read what all ranks have put. plumbrun therefore offers, by
// `plumb_gather=1` in its answer to `init`, two more commands:
//
//   plumb_gather value=HEX   once all have sent it, one `plumb_gathered value=HEX` per rank
//   plumb_who                `plumb_absent first=RANK count=N`: those that a gather still awaits.
//                            No answer if the gather has been answered.

namespace plumb::core {

// Without its newline. The longest line carries a contribution in hex.
inline constexpr std::size_t kMaxPmiLine = 2 * kMaxContribution + kKiB;
inline constexpr std::size_t kMaxPmiFields = 32;

// "cmd=NAME key=value ...". Views the text that it was parsed from.
class PmiLine {
 public:
  // Words without '=' are skipped: Hydra's messages contain spaces.
  static Result<PmiLine> parse(std::string_view text);

  std::string_view command() const { return command_; }
  std::optional<std::string_view> field(std::string_view key) const;
  std::optional<int> number(std::string_view key) const;
  // A missing `rc` means success.
  bool succeeded() const { return field("rc").value_or("0") == "0"; }

 private:
  std::string_view command_;
  std::vector<std::pair<std::string_view, std::string_view>> fields_;
};

// Cuts a stream into lines.
class PmiLineBuffer {
 public:
  void append(std::string_view received);
  // The next whole line if there is one, valid until append(). Fails on a line past kMaxPmiLine,
  // without waiting for its end.
  Result<std::optional<PmiLine>> next();

 private:
  std::string text_;
  std::size_t taken_ = 0;
};

// The whole of `text` as a decimal number.
std::optional<int> parse_decimal(std::string_view text);

std::string to_hex(ConstBytes bytes);
std::optional<ByteString> from_hex(std::string_view text);

}  // namespace plumb::core
