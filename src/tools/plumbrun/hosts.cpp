#include "tools/plumbrun/hosts.hpp"

#include <algorithm>
#include <cctype>
#include <map>

#include "base/text.hpp"
#include "bootstrap/pmi_line.hpp"
#include "tools/plumbrun/options.hpp"

namespace plumb::run {
namespace {

using core::Code;
using core::fail;
using core::in_quotes;

// Removes from `rest`, and returns, the word that it starts with.
std::string_view take_word(std::string_view& rest) {
  const std::string_view word = rest.substr(0, rest.find_first_of(" \t:="));
  rest = core::trimmed(rest.substr(word.size()));
  return word;
}

bool take_sign(std::string_view& rest, char sign) {
  if (!rest.starts_with(sign)) return false;
  rest = core::trimmed(rest.substr(1));
  return true;
}

core::Result<int> take_slots(std::string_view& rest) {
  const std::string_view word = take_word(rest);
  const int slots = core::parse_decimal(word).value_or(0);
  if (slots >= 1 && slots <= kMaxRanks) return slots;
  return fail(Code::argument, "{} is not a number of slots from 1 to {}", in_quotes(word),
              kMaxRanks);
}

core::Result<Host> parse_host(std::string_view entry) {
  const auto malformed = [entry] {
    return fail(Code::argument, "{} is not NAME, NAME:SLOTS or NAME slots=SLOTS", in_quotes(entry));
  };
  if (std::count(entry.begin(), entry.end(), ':') > 1 && !entry.ends_with(':') &&
      entry.find_first_not_of("0123456789abcdefABCDEF:[]") == std::string_view::npos) {
    return fail(Code::argument, "{} looks like an IPv6 address; launchers need the host's name",
                in_quotes(entry));
  }
  std::string_view rest = entry;
  const std::string_view name = take_word(rest);
  if (!is_host_name(name)) return malformed();
  std::optional<int> slots;
  std::optional<int> most;
  if (take_sign(rest, ':')) {
    PLUMB_LET(count, take_slots(rest));
    slots = count;
  }
  while (!rest.empty()) {
    const std::string_view key = take_word(rest);
    // As in Open MPI, max_slots stands in for a missing count.
    const bool is_most = core::same_word(key, "max_slots") || core::same_word(key, "max-slots");
    std::optional<int>& value = is_most ? most : slots;
    if (!(is_most || core::same_word(key, "slots")) || !take_sign(rest, '=') || value) {
      return malformed();
    }
    PLUMB_LET(count, take_slots(rest));
    value = count;
  }
  return Host{std::string(name), slots.value_or(most.value_or(1))};
}

class HostCollector {
 public:
  // A blank entry adds nothing.
  core::Status add(std::string_view entry) {
    entry = core::trimmed(entry);
    if (entry.empty()) return {};
    PLUMB_LET(host, parse_host(entry));
    total_ += host.slots;
    if (total_ > kMaxRanks) return fail(Code::limit, "more than {} slots in all", kMaxRanks);
    std::string key = host.name;  // Host names are the same in either letter case.
    for (char& c : key) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    const auto [known, is_new] = index_.emplace(std::move(key), hosts_.size());
    if (is_new) hosts_.push_back({host.name, 0});
    hosts_[known->second].slots += host.slots;
    return {};
  }

  core::Result<Hosts> result() && {
    if (hosts_.empty()) return fail(Code::argument, "no host is named");
    return std::move(hosts_);
  }

 private:
  Hosts hosts_;
  std::map<std::string, std::size_t> index_;
  int total_ = 0;
};

}  // namespace

bool is_host_name(std::string_view name) {
  const auto is_alphanumeric = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) {
    return is_alphanumeric(c) || std::string_view(".-_@").find(c) != std::string_view::npos;
  };
  return !name.empty() && name.size() <= kMaxHostName && is_alphanumeric(name.front()) &&
         std::all_of(name.begin(), name.end(), is_allowed);
}

core::Result<Hosts> parse_host_file(std::string_view text) {
  if (text.size() > kMaxHostFile) {
    return fail(Code::limit, "a host file has at most {} MiB", kMaxHostFile / core::kMiB);
  }
  if (text.find('\0') != std::string_view::npos) {
    return fail(Code::argument, "not plain text; if it is UTF-16, save it as UTF-8");
  }
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());

  HostCollector hosts;
  for (int number = 1; !text.empty(); ++number) {
    const std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    if (text.starts_with('\r')) text.remove_prefix(1);
    if (text.starts_with('\n')) text.remove_prefix(1);
    const core::Status added = hosts.add(line.substr(0, line.find('#')));
    if (!added.ok()) return added.within(fmt::format("line {}", number));
  }
  return std::move(hosts).result();
}

core::Result<Hosts> parse_host_list(std::string_view text) {
  HostCollector hosts;
  while (!text.empty()) {
    const std::string_view entry = text.substr(0, text.find(','));
    text.remove_prefix(std::min(entry.size() + 1, text.size()));
    PLUMB_TRY(hosts.add(entry));
  }
  return std::move(hosts).result();
}

int total_slots(const Hosts& hosts) {
  int total = 0;
  for (const Host& host : hosts) total += host.slots;
  return total;
}

Hosts place_ranks(const Hosts& hosts, int ranks) {
  const int total = total_slots(hosts);
  const int whole_rounds = ranks / total;
  int left = ranks % total;
  Hosts placed;
  for (const Host& host : hosts) {
    const int extra = std::min(left, host.slots);
    left -= extra;
    const int count = whole_rounds * host.slots + extra;
    if (count > 0) placed.push_back({host.name, count});
  }
  return placed;
}

}  // namespace plumb::run
