#include <numeric>

#include "base/counters.hpp"
#include "base/report.hpp"
#include "tools/plumb-info/findings.hpp"
#include "window/window.hpp"

namespace plumb::info {
namespace {

// Large enough for a copy transport to carry it. The atomic tries the messages.
constexpr std::size_t kTrialWords = 32 * core::kKiB;

// What the ranks tell each other about one link; the sets have a bit for each transport.
struct LinkCheck {
  std::uint8_t joined = 0;
  std::uint8_t used = 0;
  bool works = false;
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
  const auto complete = [&](const core::Operation& operation) {
    const core::Status issued = window.issue(operation);
    return issued.ok() ? window.flush(target) : issued;
  };
  PLUMB_TRY(complete({.rank = target, .target = all, .source = sent.data(), .source_shape = all}));
  PLUMB_TRY(complete({.verb = core::Verb::accumulate,
                      .op = core::Op::sum,
                      .rank = target,
                      .target = word,
                      .source = &one,
                      .source_shape = word}));
  PLUMB_TRY(complete({.verb = core::Verb::get,
                      .rank = target,
                      .target = all,
                      .result = received.data(),
                      .result_shape = all}));
  ++sent.front();
  if (received != sent) return fail(core::Code::protocol, "the data came back changed");
  return {};
}

LinkCheck try_link(core::Window& window, const core::Team& team, int target) {
  const auto before = operations_by_transport();
  core::Status status = window.lock(core::LockKind::exclusive, target, {});
  if (status.ok()) {
    const core::Status exchanged = exchange_pattern(window, target);
    const core::Status unlocked = window.unlock(target);
    status = exchanged.ok() ? unlocked : exchanged;
  }
  if (!status.ok()) {
    core::report_line(
        fmt::format("plumb-info: rank {} to rank {}: {}", team.rank(), target, status.message()));
  }
  const auto after = operations_by_transport();
  core::TransportSet used;
  for (std::size_t id = 0; id < used.size(); ++id) used[id] = after[id] != before[id];
  return {.joined = static_cast<std::uint8_t>(team.transports_to(target).to_ulong()),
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

}  // namespace

core::Result<std::vector<LinkFinding>> try_links(core::Exchange& exchange) {
  // Ordinary memory, because an allocated window would try only shared memory on a node.
  std::vector<std::uint64_t> memory(kTrialWords);
  core::Runtime runtime;
  PLUMB_LET(team, runtime.join(exchange));
  PLUMB_LET(window, core::Window::create(runtime, team,
                                         {.flavor = core::Flavor::created,
                                          .base = memory.data(),
                                          .bytes = std::span(memory).size_bytes()}));
  const int size = team->size();
  std::vector<LinkCheck> mine(size);
  for (int step = 1; step < size; ++step) {
    const int target = (team->rank() + step) % size;  // No two ranks queue for one lock.
    mine[target] = try_link(*window, *team, target);
  }
  std::vector<LinkCheck> all(mine.size() * mine.size());
  PLUMB_TRY(
      team->all_gather(std::as_bytes(std::span(mine)), std::as_writable_bytes(std::span(all))));
  PLUMB_TRY(window->close());

  std::vector<LinkFinding> links;
  for (int from = 0; from < size && team->rank() == 0; ++from) {
    for (int to = 0; to < size; ++to) {
      if (to == from) continue;
      const LinkCheck& outcome = all[from * mine.size() + to];
      links.push_back({from, to, names_in(outcome.joined), names_in(outcome.used), outcome.works});
    }
  }
  return links;
}

}  // namespace plumb::info
