#include <algorithm>
#include <numeric>
#include <utility>

#include "base/counters.hpp"
#include "base/report.hpp"
#include "tools/plumb-info/job.hpp"
#include "window/window.hpp"
#include "wire/codec.hpp"

namespace plumb::info {
namespace {

// Large enough for a copy transport to carry it. The atomic tries the messages.
constexpr std::size_t kTrialWords = 32 * core::kKiB;

// When a network is down, every rank says the same.
constexpr std::size_t kMaxProblems = 16;

// What the ranks tell each other about one link; the sets have a bit for each transport.
struct LinkCheck {
  std::uint8_t joined = 0;
  std::uint8_t used = 0;
  bool works = false;
  bool operator==(const LinkCheck&) const = default;
};

// One rank's trial.
struct Row {
  std::vector<LinkCheck> checks;  // By target; empty if the trial could not begin.
  std::string failure;            // The first.
};

std::array<std::uint64_t, core::kTransportCount> operations_by_transport() {
  std::array<std::uint64_t, core::kTransportCount> counts{};
  for (std::size_t id = 0; id < counts.size(); ++id) {
    counts[id] = core::Counters::total(static_cast<core::TransportId>(id));
  }
  return counts;
}

// Puts a pattern, adds to its first word and gets it back.
core::Status exchange_pattern(core::Window& window, int target) {
  std::vector<std::uint64_t> sent(kTrialWords);
  std::vector<std::uint64_t> received(kTrialWords);
  std::iota(sent.begin(), sent.end(), (std::uint64_t{1} + window.rank()) << 32);
  const std::uint64_t one = 1;
  const core::Shape word{&core::Layout::of(core::Element::uint64), 1};
  const core::Shape all{word.layout, kTrialWords};
  const auto complete = [&](std::string_view name, const core::Operation& operation) {
    const core::Status issued = window.issue(operation);
    return (issued.ok() ? window.flush(target) : issued).within(name);
  };
  PLUMB_TRY(
      complete("put", {.rank = target, .target = all, .source = sent.data(), .source_shape = all}));
  PLUMB_TRY(complete("atomic", {.verb = core::Verb::accumulate,
                                .op = core::Op::sum,
                                .rank = target,
                                .target = word,
                                .source = &one,
                                .source_shape = word}));
  PLUMB_TRY(complete("get", {.verb = core::Verb::get,
                             .rank = target,
                             .target = all,
                             .result = received.data(),
                             .result_shape = all}));
  ++sent.front();
  if (received != sent) return fail(core::Code::protocol, "the data came back changed");
  return {};
}

void try_link(core::Window& window, const core::Team& team, int target, Row& row) {
  const auto before = operations_by_transport();
  core::Status status = window.lock(core::LockKind::exclusive, target, {});
  if (status.ok()) {
    const core::Status exchanged = exchange_pattern(window, target);
    const core::Status unlocked = window.unlock(target);
    status = exchanged.ok() ? unlocked : exchanged;
  }
  if (!status.ok()) {
    const std::string failure =
        fmt::format("rank {} to rank {}: {}", team.rank(), target, status.message());
    core::report_line("plumb-info: " + failure);
    if (row.failure.empty()) row.failure = failure;
  }
  const auto after = operations_by_transport();
  core::TransportSet used;
  for (std::size_t id = 0; id < used.size(); ++id) used[id] = after[id] != before[id];
  row.checks[target] = {.joined = static_cast<std::uint8_t>(team.transports_to(target).to_ulong()),
                        .used = static_cast<std::uint8_t>(used.to_ulong()),
                        .works = status.ok()};
}

std::vector<std::string> names_in(core::TransportSet set) {
  std::vector<std::string> names;
  for (std::size_t id = 0; id < set.size(); ++id) {
    if (set[id]) names.emplace_back(core::kTransportNames[id]);
  }
  return names;
}

core::Status try_all_links(core::Runtime& runtime, const std::shared_ptr<core::Team>& team,
                           std::span<std::uint64_t> memory, Row& row) {
  PLUMB_LET(window, core::Window::create(runtime, team,
                                         {.flavor = core::Flavor::created,
                                          .base = memory.data(),
                                          .bytes = memory.size_bytes()}));
  const int size = team->size();
  row.checks.resize(size);
  for (int step = 1; step < size; ++step) {
    const int target = (team->rank() + step) % size;  // No two ranks queue for one lock.
    try_link(*window, *team, target, row);
  }
  return window->close();
}

// In runs of equal checks, since a launcher's exchange is slow and most links are alike.
core::ByteString encode(const Row& row) {
  core::WireWriter writer;
  writer.put_text(std::string_view(row.failure).substr(0, kMaxMessage));
  for (auto first = row.checks.begin(); first != row.checks.end();) {
    const auto last = std::find_if(first, row.checks.end(),
                                   [&](const LinkCheck& check) { return check != *first; });
    writer.put(static_cast<std::uint32_t>(last - first));
    writer.put(first->joined).put(first->used).put_flag(first->works);
    first = last;
  }
  return writer.take();
}

Row decode_row(core::ConstBytes bytes, std::size_t ranks) {
  core::WireReader reader(bytes);
  Row row{.checks{}, .failure = std::string(reader.get_text())};
  while (reader.ok() && !reader.finished()) {
    const std::size_t count = reader.get<std::uint32_t>();
    const LinkCheck check{.joined = reader.get<std::uint8_t>(),
                          .used = reader.get<std::uint8_t>(),
                          .works = reader.get_flag()};
    row.checks.insert(row.checks.end(), std::min(count, ranks - row.checks.size()), check);
  }
  return row;
}

void add_row(int from, const Row& row, Findings& findings) {
  for (int to = 0; std::cmp_less(to, row.checks.size()); ++to) {
    if (to == from) continue;
    const LinkCheck& check = row.checks[to];
    findings.links.push_back({from, to, names_in(check.joined), names_in(check.used), check.works});
  }
  if (!row.failure.empty() && findings.problems.size() < kMaxProblems) {
    findings.problems.push_back(row.failure);
  }
}

}  // namespace

core::Status try_links(core::Runtime& runtime, const std::shared_ptr<core::Team>& team,
                       core::Exchange& exchange, Findings& findings) {
  // Ordinary memory, because an allocated window would try only shared memory on a node.
  std::vector<std::uint64_t> memory(kTrialWords);
  Row mine;
  const core::Status tried = try_all_links(runtime, team, memory, mine);
  if (!tried.ok() && mine.failure.empty()) {
    mine.failure = fmt::format("rank {}: {}", team->rank(), tried.message());
  }
  // By the launcher, which still works when the links do not.
  const auto rows = exchange.all_gather(encode(mine));
  if (team->rank() != 0) return rows.status();
  add_row(0, mine, findings);
  for (int from = 1; rows.ok() && from < team->size(); ++from) {
    add_row(from, decode_row((*rows)[from], rows->size()), findings);
  }
  return rows.status();
}

}  // namespace plumb::info
