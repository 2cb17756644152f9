#pragma once

// Window's inline functions: a look-up, the checks and the move, with no allocation, virtual call
// or system call. Included by window.hpp.

#include "base/counters.hpp"
#include "kernels/copy.hpp"
#include "kernels/reduce.hpp"
#include "window/shared/memory_fence.hpp"
#include "window/window.hpp"

namespace plumb::core {

// One comparison at a time, so that few registers are needed: an entry point saves them for every
// kind of window.
[[gnu::always_inline]] inline Window::Place Window::locate_in_region(const Target& target,
                                                                     std::uint64_t address,
                                                                     std::uint64_t bytes) const {
  const RecentRegion& recent = RegionCache::recent;
  if (recent.context != team_.context() || recent.target != &target) return {};
  // Acquire: pairs with the release in LocalTarget::detach.
  if (target.control->generation.load(std::memory_order_acquire) != recent.generation) return {};
  if (address < recent.first || address >= recent.end || bytes > recent.end - address) return {};
  return {pointer_to(address + recent.shift), &target, &recent.stripes};
}

// False if no epoch is open on the target. As unsigned, a negative displacement overflows or lies
// past the end.
[[gnu::always_inline]] inline bool Window::find_open_offset(const Target& target,
                                                            std::uint64_t unit,
                                                            std::int64_t displacement,
                                                            std::uint64_t& offset) const {
  return (epochs_.is_open_to_all() || target.open.load(std::memory_order_relaxed)) &&
         !__builtin_mul_overflow(static_cast<std::uint64_t>(displacement), unit, &offset);
}

[[gnu::always_inline]] inline Window::Place Window::locate(int rank, std::int64_t displacement,
                                                           std::uint64_t bytes) const {
  const Target* const found = targets_.find(rank);
  if (found == nullptr) [[unlikely]]
    return {};
  const Target& target = *found;
  std::uint64_t offset = 0;
  if (!find_open_offset(target, target.direct_unit, displacement, offset)) return {};
  if (offset >= target.direct_bytes) [[unlikely]]
    return locate_in_region(target, offset, bytes);
  if (bytes > target.direct_bytes - offset) [[unlikely]]
    return {};
  if (target.mapped == nullptr) __builtin_unreachable();
  return {target.mapped + offset, &target, &target.stripes};
}

[[gnu::always_inline]] inline bool Window::try_put(int rank, std::int64_t displacement,
                                                   const void* source, std::uint64_t bytes) {
  if (source == nullptr || bytes >= MappedRoute::kLongCopyBytes) return false;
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
  if (result == nullptr || bytes >= MappedRoute::kLongCopyBytes) return false;
  const Place place = locate(rank, displacement, bytes);
  if (place.memory == nullptr) return false;
  Counters* const counters = Counters::mine_if_made();
  if (counters == nullptr) return false;
  counters->count(Counted::get, place.target->mapper);
  copy_bytes(result, place.memory, bytes);
  return true;
}

// A dynamic window may have signals under way by message, which this one must not overtake.
[[gnu::always_inline]] inline bool Window::try_put_signal(int rank, std::int64_t displacement,
                                                          const void* source, std::uint64_t bytes,
                                                          const Signal& signal) {
  const Target* const target = targets_.find(rank);
  if (target == nullptr || !signals_.accepts(signal) ||
      (target->mapped == nullptr && !completion_.is_idle()) ||
      !try_put(rank, displacement, source, bytes)) {
    return false;
  }
  block_->counters_of(target->control)->raise(signal);
  return true;
}

// Runs `update(memory)` on one element under its stripe, if the place and the `buffers`, or-ed
// together, are all aligned.
template <class Update>
[[gnu::always_inline]] inline bool Window::try_update(int rank, std::int64_t displacement,
                                                      std::uint64_t bytes, Alignment alignment,
                                                      std::uintptr_t buffers, Update update) {
  const Place place = locate(rank, displacement, bytes);
  const std::uintptr_t address = address_of(place.memory);
  Counters* const counters = Counters::mine_if_made();
  if (place.memory == nullptr || counters == nullptr || !alignment.divides(address | buffers) ||
      !place.stripes->in_one_granule(address, bytes)) {
    return false;
  }
  Stripe& stripe = place.stripes->at(address);
  if (!stripe.try_lock_patiently(mapped_route_.pid())) return false;
  counters->count(Counted::atomic, place.target->mapper);
  update(place.memory);
  stripe.unlock();
  return true;
}

[[gnu::always_inline]] inline bool Window::try_accumulate(int rank, std::int64_t displacement,
                                                          const void* source, void* result,
                                                          std::uint64_t count, Element element,
                                                          Op op) {
  if (op == Op::no_op ? result == nullptr : source == nullptr) return false;
  if (count != 1)
    return try_accumulate_many(rank, displacement, source, result, count, element, op);
  const UpdateKernel kernel = update_kernel(element, op);
  const ElementInfo& info = info_of(element);
  return kernel != nullptr &&
         try_update(rank, displacement, info.size, info.alignment,
                    address_of(source) | address_of(result),
                    [=](std::byte* memory) { kernel(memory, source, result); });
}

[[gnu::always_inline]] inline bool Window::try_update_cell(int rank, std::int64_t displacement,
                                                           const void* source, const void* compare,
                                                           void* result) {
  using Cell = std::uint64_t;
  const auto update = [=](std::byte* memory) {
    if (compare != nullptr) return swap_cell_if_equal<Cell>(memory, source, compare, result);
    const auto old = load_cell<Cell>(memory);
    store_cell<Cell>(memory, old + load_cell<Cell>(source));
    store_cell(result, old);
  };
  return source != nullptr && result != nullptr &&
         try_update(rank, displacement, sizeof(Cell), Alignment::of<Cell>(),
                    address_of(source) | address_of(compare) | address_of(result), update);
}

[[gnu::always_inline]] inline bool Window::try_compare_and_swap(int rank, std::int64_t displacement,
                                                                const void* source,
                                                                const void* compare, void* result,
                                                                Element element) {
  const ElementInfo& info = info_of(element);
  return info.comparable && source != nullptr && compare != nullptr && result != nullptr &&
         try_update(rank, displacement, info.size, info.alignment,
                    address_of(source) | address_of(compare) | address_of(result),
                    [=](std::byte* memory) {
                      compare_and_swap(element, memory, source, compare, result);
                    });
}

[[gnu::always_inline]] inline bool Window::try_lock(LockKind kind, int rank) {
  Target* const target = targets_.find(rank);
  return target != nullptr && rank != targets_.own_rank() && observer_ == nullptr &&
         passive_.try_lock(kind, *target);
}

[[gnu::always_inline]] inline bool Window::try_unlock(int rank) {
  Target* const target = targets_.find(rank);
  return target != nullptr && rank != targets_.own_rank() && try_flush_local_all() &&
         passive_.try_unlock(*target);
}

[[gnu::always_inline]] inline bool Window::try_flush_local_all() {
  if (!epochs_.is_passive() || !completion_.is_idle()) [[unlikely]]
    return false;
  complete_loads();  // Those of mapped gets.
  return Poller::may_skip();
}

[[gnu::always_inline]] inline bool Window::try_flush_local(int rank) {
  if (!targets_.has(rank)) [[unlikely]]
    return false;
  return try_flush_local_all();
}

[[gnu::always_inline]] inline bool Window::try_flush_all() {
  if (!try_flush_local_all()) return false;
  complete_stores();
  return true;
}

[[gnu::always_inline]] inline bool Window::try_flush(int rank) {
  if (!targets_.has(rank)) [[unlikely]]
    return false;
  return try_flush_all();
}

}  // namespace plumb::core
