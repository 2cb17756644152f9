#pragma once

// Window's inline functions: a look-up, the checks and the move, with no allocation, virtual call
// or system call. Included by window.hpp.

#include "base/counters.hpp"
#include "kernels/copy.hpp"
#include "kernels/reduce.hpp"
#include "window/memory_fence.hpp"
#include "window/window.hpp"

namespace plumb::core {

// One comparison at a time, so that few registers are needed: an entry point saves them for every
// kind of window.
[[gnu::always_inline]] inline Window::Place Window::locate_in_region(const Target& target,
                                                                     std::uint64_t address,
                                                                     std::uint64_t bytes) const {
  const RecentRegion& recent = recent_region;
  if (recent.context != context_ || recent.target != &target) return {};
  // Acquire: pairs with the release in detach().
  if (target.control->generation.load(std::memory_order_acquire) != recent.generation) return {};
  if (address < recent.first || address >= recent.end || bytes > recent.end - address) return {};
  return {pointer_to(address + recent.shift), &target, address};
}

[[gnu::always_inline]] inline Window::Place Window::locate(int rank, std::int64_t displacement,
                                                           std::uint64_t bytes) const {
  if (!has_rank(rank)) [[unlikely]]
    return {};
  const Target& target = targets_[static_cast<unsigned>(rank)];
  if (epoch() < Epoch::fence && !target.open.load(std::memory_order_relaxed)) return {};
  // As unsigned, a negative displacement overflows or lies past the end.
  std::uint64_t offset = 0;
  if (__builtin_mul_overflow(static_cast<std::uint64_t>(displacement), target.unit, &offset)) {
    return {};
  }
  if (offset >= target.direct_bytes) [[unlikely]]
    return locate_in_region(target, offset, bytes);
  if (bytes > target.direct_bytes - offset) [[unlikely]]
    return {};
  if (target.mapped == nullptr) __builtin_unreachable();
  return {target.mapped + offset, &target, offset};
}

[[gnu::always_inline]] inline bool Window::try_put(int rank, std::int64_t displacement,
                                                   const void* source, std::uint64_t bytes) {
  if (source == nullptr) return false;
  const Place place = locate(rank, displacement, bytes);
  if (place.memory == nullptr) return false;
  Counters* const counters = Counters::mine_if_made();
  if (counters == nullptr) return false;
  counters->count(Counted::put, place.target->mapper);
  copy_bytes(place.memory, source, bytes);
  return true;
}

[[gnu::always_inline]] inline bool Window::try_get(int rank, std::int64_t displacement,
                                                   void* result, std::uint64_t bytes) {
  if (result == nullptr) return false;
  const Place place = locate(rank, displacement, bytes);
  if (place.memory == nullptr) return false;
  Counters* const counters = Counters::mine_if_made();
  if (counters == nullptr) return false;
  counters->count(Counted::get, place.target->mapper);
  copy_bytes(result, place.memory, bytes);
  return true;
}

[[gnu::always_inline]] inline Stripe* Window::try_lock_element(const Place& place, std::size_t size,
                                                               Alignment alignment,
                                                               std::uintptr_t buffers) {
  Counters* const counters = Counters::mine_if_made();
  if (counters == nullptr || place.memory == nullptr ||
      !alignment.divides(address_of(place.memory) | buffers) ||
      !Stripes::in_one_granule(place.offset, size)) {
    return nullptr;
  }
  Stripe& stripe = place.target->control->stripes.at(place.offset);
  if (!stripe.try_lock(pid_)) return nullptr;
  counters->count(Counted::atomic, place.target->mapper);
  return &stripe;
}

[[gnu::always_inline]] inline bool Window::try_accumulate(int rank, std::int64_t displacement,
                                                          const void* source, void* result,
                                                          std::uint64_t count, Element element,
                                                          Op op) {
  if (op == Op::no_op ? result == nullptr : source == nullptr) return false;
  if (count != 1)
    return try_accumulate_many(rank, displacement, source, result, count, element, op);
  const UpdateKernel kernel = update_kernel(element, op);
  if (kernel == nullptr) return false;
  const ElementInfo& info = info_of(element);
  const Place place = locate(rank, displacement, info.size);
  Stripe* const stripe =
      try_lock_element(place, info.size, info.alignment, address_of(source) | address_of(result));
  if (stripe == nullptr) return false;
  kernel(place.memory, source, result);
  stripe->unlock();
  return true;
}

[[gnu::always_inline]] inline bool Window::try_update_cell(int rank, std::int64_t displacement,
                                                           const void* source, const void* compare,
                                                           void* result) {
  using Cell = std::uint64_t;
  if (source == nullptr || result == nullptr) return false;
  const Place place = locate(rank, displacement, sizeof(Cell));
  Stripe* const stripe =
      try_lock_element(place, sizeof(Cell), Alignment::of<Cell>(),
                       address_of(source) | address_of(compare) | address_of(result));
  if (stripe == nullptr) return false;
  if (compare != nullptr) {
    swap_cell_if_equal<Cell>(place.memory, source, compare, result);
  } else {
    const auto old = load_cell<Cell>(place.memory);
    store_cell<Cell>(place.memory, old + load_cell<Cell>(source));
    store_cell(result, old);
  }
  stripe->unlock();
  return true;
}

[[gnu::always_inline]] inline bool Window::try_compare_and_swap(int rank, std::int64_t displacement,
                                                                const void* source,
                                                                const void* compare, void* result,
                                                                Element element) {
  const ElementInfo& info = info_of(element);
  if (!info.comparable || source == nullptr || compare == nullptr || result == nullptr)
    return false;
  const Place place = locate(rank, displacement, info.size);
  Stripe* const stripe =
      try_lock_element(place, info.size, info.alignment,
                       address_of(source) | address_of(compare) | address_of(result));
  if (stripe == nullptr) return false;
  compare_and_swap(element, place.memory, source, compare, result);
  stripe->unlock();
  return true;
}

[[gnu::always_inline]] inline void Window::begin_lock_epoch(Target& target, Hold hold) {
  target.hold.store(hold, std::memory_order_relaxed);
  target.open.store(true, std::memory_order_relaxed);
  epoch_.store(Epoch::none, std::memory_order_relaxed);
  passive_epochs_.fetch_add(1, std::memory_order_relaxed);
}

[[gnu::always_inline]] inline void Window::end_lock_epoch() {
  passive_epochs_.fetch_sub(1);
  if constexpr (!kLockedOperationsFence) complete_stores();
}

[[gnu::always_inline]] inline bool Window::try_lock(LockKind kind, int rank) {
  if (!has_rank(rank) || rank == rank_ || epoch() > Epoch::after_fence || deferred_a_lock) {
    return false;
  }
  Target& target = targets_[static_cast<unsigned>(rank)];
  const bool exclusive = kind == LockKind::exclusive;
  if (target.control == nullptr || target.hold.load(std::memory_order_acquire) != Hold::none ||
      !target.control->lock.take_if_ungated(exclusive)) {
    return false;
  }
  begin_lock_epoch(target, exclusive ? Hold::exclusive : Hold::shared);
  return true;
}

[[gnu::always_inline]] inline bool Window::try_unlock(int rank) {
  if (!has_rank(rank) || rank == rank_ || epoch() != Epoch::none) return false;
  Target& target = targets_[static_cast<unsigned>(rank)];
  if (target.control == nullptr || !target.open.load(std::memory_order_relaxed) ||
      !try_flush_local_all()) {
    return false;
  }
  target.open.store(false, std::memory_order_relaxed);
  target.let_go();
  end_lock_epoch();
  return true;
}

// Acquire: pairs with the release in finish(), where another thread may have seen the results in.
[[gnu::always_inline]] inline bool Window::try_flush_local_all() {
  if (!is_passive() || busy_.load(std::memory_order_acquire)) [[unlikely]]
    return false;
  return --calls_until_duties > 0;
}

[[gnu::always_inline]] inline bool Window::try_flush_local(int rank) {
  if (!has_rank(rank)) [[unlikely]]
    return false;
  return try_flush_local_all();
}

[[gnu::always_inline]] inline bool Window::try_flush_all() {
  if (!try_flush_local_all()) return false;
  complete_stores();
  return true;
}

[[gnu::always_inline]] inline bool Window::try_flush(int rank) {
  if (!has_rank(rank)) [[unlikely]]
    return false;
  return try_flush_all();
}

}  // namespace plumb::core
