#pragma once

#include <atomic>
#include <bit>
#include <cstdint>
#include <forward_list>
#include <mutex>
#include <vector>

namespace plumb::core {

// A value for each rank that has been mentioned, which stays where it is until the map ends. Any
// thread may use it. A look-up takes no lock and calls nothing, so hot paths can make one.
template <class Value>
class RankMap {
 public:
  [[gnu::always_inline]] Value* find(int rank) const {
    // Acquire, twice: pairs with the releases in add() and Index::insert().
    const Index* index = index_.load(std::memory_order_acquire);
    if (index == nullptr) return nullptr;
    for (std::uint32_t slot = index->home_of(rank);; slot = index->after(slot)) {
      Entry* entry = index->slots[slot].load(std::memory_order_acquire);
      if (entry == nullptr) return nullptr;
      if (entry->rank == rank) return &entry->value;
    }
  }

  // `fill` completes a new value before any other thread can see it.
  template <class Fill>
  Value& find_or_add(int rank, Fill fill) {
    const std::lock_guard lock(mutex_);
    if (Value* value = find(rank)) return *value;
    std::forward_list<Entry> made(1);
    made.front().rank = rank;
    fill(made.front().value);
    add(made);
    return entries_.front().value;
  }

  // `visit` takes the rank and the value, and does not use this map.
  template <class Visit>
  void for_each(Visit visit) {
    const std::lock_guard lock(mutex_);
    for (Entry& entry : entries_) visit(entry.rank, entry.value);
  }

 private:
  struct Entry {
    int rank = 0;
    Value value{};
  };

  // Open addressing, at most half full.
  struct Index {
    explicit Index(std::uint32_t size)
        : slots(size), mask(size - 1), shift(std::countl_zero(mask)) {}

    // Fibonacci hashing, since the ranks that a program talks to are often a power of two apart.
    std::uint32_t home_of(int rank) const {
      return static_cast<std::uint32_t>(rank) * 0x9e3779b9U >> shift;
    }
    std::uint32_t after(std::uint32_t slot) const { return (slot + 1) & mask; }
    void insert(Entry& entry) {
      std::uint32_t slot = home_of(entry.rank);
      while (slots[slot].load(std::memory_order_relaxed) != nullptr) slot = after(slot);
      slots[slot].store(&entry, std::memory_order_release);
    }

    std::vector<std::atomic<Entry*>> slots;
    std::uint32_t mask;
    int shift;
  };

  // Changes nothing if memory runs out.
  void add(std::forward_list<Entry>& made) {
    if (indexes_.empty() || 2 * (size_ + 1) > indexes_.front().slots.size()) {
      Index& larger = indexes_.emplace_front(std::bit_ceil(4 * (size_ + 1)));
      for (Entry& entry : entries_) larger.insert(entry);
      index_.store(&larger, std::memory_order_release);
    }
    entries_.splice_after(entries_.before_begin(), made);
    indexes_.front().insert(entries_.front());
    ++size_;
  }

  std::atomic<const Index*> index_ = nullptr;
  std::mutex mutex_;  // Guards the rest.
  std::forward_list<Entry> entries_;
  std::forward_list<Index> indexes_;  // Newest first. Readers may still be in the older ones.
  std::uint32_t size_ = 0;
};

}  // namespace plumb::core
