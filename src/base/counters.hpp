#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>

#include "base/alignment.hpp"
#include "base/names.hpp"

namespace plumb::core {

enum class Counted : std::uint8_t { put, get, atomic };
inline constexpr std::size_t kCountedKinds = 3;

// What else is counted, in the order of the statistics line.
enum class Event : std::uint8_t {
  bounced,      // Operations that took the bounce path.
  connections,  // Peers to which a stream was opened.
  rounds,       // Steps of collective calls.
  messages,     // Records sent.
  message_bytes,
  tolerated,  // Calls that MPI forbids and the adapter carried out.
  helped,     // Parts of other ranks' long copies that this one has made.
  // The line has the rest only if the process has asked for a move of its own memory.
  moved,  // Windows and regions.
  moved_bytes,
  unmoved,  // Those that were refused; then the same by their reason.
  unmoved_no_peer,
  unmoved_stack,
  unmoved_file,
  unmoved_inaccessible,
  unmoved_in_use,
  unmoved_device,
  unmoved_no_protection,
  unmoved_no_resources,
};
inline constexpr std::size_t kEventKinds = 18;

// One thread's counts. Only that thread writes them, so counting needs no locked instruction.
class alignas(kLineBytes) Counters {
 public:
  // Null until this thread has called mine(). Hot paths then leave the call to the slow path.
  [[gnu::always_inline]] static Counters* mine_if_made() { return thread_counters; }
  [[gnu::always_inline]] static Counters& mine() {
    return thread_counters != nullptr ? *thread_counters : make();
  }

  [[gnu::always_inline]] void count(Counted kind, TransportId carrier) {
    add(operations_[static_cast<std::size_t>(kind)][index_of(carrier)], 1);
  }
  [[gnu::always_inline]] void count(Event event, std::uint64_t times = 1) {
    add(events_[static_cast<std::size_t>(event)], times);
  }

  // What this thread has counted.
  std::uint64_t counted(Counted kind, TransportId carrier) const {
    return operations_[static_cast<std::size_t>(kind)][index_of(carrier)].load(
        std::memory_order_relaxed);
  }

  // Sums over all threads, ended ones too.
  static std::uint64_t total(Counted kind);
  static std::uint64_t total(TransportId carrier);
  static std::uint64_t total(Event event);

 private:
  using Count = std::atomic<std::uint64_t>;
  // Relaxed: readers want a recent value and infer nothing from it.
  [[gnu::always_inline]] static void add(Count& count, std::uint64_t amount) {
    count.store(count.load(std::memory_order_relaxed) + amount, std::memory_order_relaxed);
  }
  static std::uint64_t total(Counted kind, TransportId carrier);
  static Counters& make();
  static void release(void* counters);

  [[gnu::tls_model("initial-exec")]] static inline thread_local Counters* thread_counters = nullptr;

  std::array<std::array<Count, kTransportCount>, kCountedKinds> operations_{};
  std::array<Count, kEventKinds> events_{};
};

// "plumb stats: rank=0 puts=12 ...", with the totals so far.
std::string statistics_line(int rank);

}  // namespace plumb::core
