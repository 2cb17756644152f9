#include "base/counters.hpp"

#include <fmt/core.h>
#include <pthread.h>

#include <deque>
#include <mutex>
#include <optional>
#include <vector>

namespace plumb::core {
namespace {

constexpr std::array<std::string_view, kCountedKinds> kCountedNames{"puts", "gets", "atomics"};
constexpr std::array<std::string_view, kEventKinds> kEventNames{"bounced",
                                                                "connections",
                                                                "rounds",
                                                                "messages",
                                                                "message_bytes",
                                                                "tolerated",
                                                                "helped",
                                                                "moved",
                                                                "moved_bytes",
                                                                "unmoved",
                                                                "unmoved_no_peer",
                                                                "unmoved_stack",
                                                                "unmoved_file",
                                                                "unmoved_inaccessible",
                                                                "unmoved_in_use",
                                                                "unmoved_device",
                                                                "unmoved_no_protection",
                                                                "unmoved_no_resources"};

// A thread that ends leaves its counts for the next one to add to. So there are only as many
// Counters as threads have counted at one time.
struct CounterPool {
  std::mutex mutex;
  std::deque<Counters> all;
  std::vector<Counters*> idle;
};

// Never destroyed: threads may count while the process ends.
CounterPool& counter_pool() {
  static auto& pool = *new CounterPool;
  return pool;
}

template <class Select>
std::uint64_t sum_over_threads(Select select) {
  CounterPool& pool = counter_pool();
  const std::lock_guard lock(pool.mutex);
  std::uint64_t sum = 0;
  for (const Counters& counters : pool.all) sum += select(counters).load(std::memory_order_relaxed);
  return sum;
}

}  // namespace

Counters& Counters::make() {
  // A key's destructor, unlike a thread_local's, runs again if another destructor counts after it.
  static const auto thread_end = []() -> std::optional<pthread_key_t> {
    pthread_key_t key{};
    return ::pthread_key_create(&key, release) == 0 ? std::optional(key) : std::nullopt;
  }();
  CounterPool& pool = counter_pool();
  const std::lock_guard lock(pool.mutex);
  if (pool.idle.empty()) {
    pool.idle.reserve(2 * (pool.all.size() + 1));  // So that release() cannot fail.
    pool.idle.push_back(&pool.all.emplace_back());
  }
  thread_counters = pool.idle.back();
  pool.idle.pop_back();
  if (thread_end) ::pthread_setspecific(*thread_end, thread_counters);
  return *thread_counters;
}

void Counters::release(void* counters) {
  thread_counters = nullptr;
  CounterPool& pool = counter_pool();
  const std::lock_guard lock(pool.mutex);
  pool.idle.push_back(static_cast<Counters*>(counters));
}

std::uint64_t Counters::total(Counted kind, TransportId carrier) {
  return sum_over_threads([&](const Counters& counters) -> const Count& {
    return counters.operations_[static_cast<std::size_t>(kind)][index_of(carrier)];
  });
}

std::uint64_t Counters::total(Counted kind) {
  std::uint64_t sum = 0;
  for (std::size_t id = 0; id < kTransportCount; ++id) {
    sum += total(kind, static_cast<TransportId>(id));
  }
  return sum;
}

std::uint64_t Counters::total(TransportId carrier) {
  std::uint64_t sum = 0;
  for (std::size_t kind = 0; kind < kCountedKinds; ++kind) {
    sum += total(static_cast<Counted>(kind), carrier);
  }
  return sum;
}

std::uint64_t Counters::total(Event event) {
  return sum_over_threads([&](const Counters& counters) -> const Count& {
    return counters.events_[static_cast<std::size_t>(event)];
  });
}

std::string statistics_line(int rank) {
  std::string line = fmt::format("plumb stats: rank={}", rank);
  const auto append = [&](const auto& names, auto counted) {
    line +=
        fmt::format(" {}={}", names[static_cast<std::size_t>(counted)], Counters::total(counted));
  };
  for (std::size_t kind = 0; kind < kCountedKinds; ++kind) {
    append(kCountedNames, static_cast<Counted>(kind));
  }
  append(kEventNames, Event::bounced);
  for (std::size_t id = 0; id < kTransportCount; ++id) {
    append(kTransportNames, static_cast<TransportId>(id));
  }
  const bool asked_for_moves = Counters::total(Event::moved) + Counters::total(Event::unmoved) != 0;
  const std::size_t end = asked_for_moves ? kEventKinds : static_cast<std::size_t>(Event::moved);
  for (auto event = static_cast<std::size_t>(Event::connections); event < end; ++event) {
    append(kEventNames, static_cast<Event>(event));
  }
  return line;
}

}  // namespace plumb::core
