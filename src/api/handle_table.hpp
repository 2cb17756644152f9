#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>

#include "base/status.hpp"

namespace plumb::core::api {

// A handle's id is a serial number above the index of its slot. No serial is used twice, by any
// table, so a stale id, or one of another kind, finds nothing. Ids below kHandleLimit have serial 0
// and are never handed out.
inline constexpr std::uint64_t kHandleLimit = std::uint64_t{1} << 18;
inline std::atomic<std::uint64_t> last_handle_serial{0};

// Owns the objects behind one kind of handle. It starts as all zeros, so untouched slots cost no
// memory, and has no destructor, so it outlives the program's exit handlers.
template <class T>
class HandleTable {
 public:
  // A slot that is set aside before a collective call, so that nothing can fail on one rank after
  // the ranks have agreed.
  class Reservation {
   public:
    explicit Reservation(HandleTable& table) : table_(table), index_(table.take_slot()) {}
    Reservation(const Reservation&) = delete;
    Reservation& operator=(const Reservation&) = delete;
    ~Reservation() {
      if (index_ != 0) table_.return_slot(index_);
    }

    Status status(std::string_view kind) const {
      if (index_ != 0) return {};
      return fail(Code::limit, "this process has {} {}s, which is the limit; free some",
                  kHandleLimit - 1, kind);
    }

    // Returns the object's id.
    std::uint64_t fill(std::shared_ptr<T> object) {
      HandleSlot& slot = table_.slots_[index_];
      // Relaxed: the serial only has to be unique.
      const std::uint64_t serial = last_handle_serial.fetch_add(1, std::memory_order_relaxed) + 1;
      const std::uint64_t id = serial * kHandleLimit + std::exchange(index_, 0);
      slot.object = object.get();
      *owner_ = std::move(object);
      slot.owner = owner_.release();
      slot.id.store(id, std::memory_order_release);  // Publishes the slot to the acquire in find.
      return id;
    }

   private:
    std::unique_ptr<std::shared_ptr<T>> owner_ = std::make_unique<std::shared_ptr<T>>();
    HandleTable& table_;
    std::uint64_t index_;
  };

  // Null for any id that is not live. Slot 0 stays empty, which serves the null handle.
  T* find(std::uint64_t id) const {
    const HandleSlot& slot = slots_[id % kHandleLimit];
    return slot.id.load(std::memory_order_acquire) == id ? slot.object : nullptr;
  }

  // `id` is live.
  const std::shared_ptr<T>& share(std::uint64_t id) const {
    return *slots_[id % kHandleLimit].owner;
  }

  // Does nothing if `id` is not live, also when two threads race to erase it.
  void erase(std::uint64_t id) {
    HandleSlot& slot = slots_[id % kHandleLimit];
    // Acquire: pairs with the release in fill.
    if (id == 0 || !slot.id.compare_exchange_strong(id, 0, std::memory_order_acquire)) return;
    delete slot.owner;
    slot.owner = nullptr;
    return_slot(id % kHandleLimit);
  }

  void clear() {
    std::unique_lock lock(mutex_);
    const std::uint64_t last = last_used_;
    lock.unlock();
    // Relaxed: erase checks the id again.
    for (std::uint64_t i = 1; i <= last; ++i) erase(slots_[i].id.load(std::memory_order_relaxed));
  }

 private:
  struct HandleSlot {
    std::atomic<std::uint64_t> id{0};
    T* object = nullptr;  // What `owner` points to, one load sooner.
    std::shared_ptr<T>* owner = nullptr;
    std::uint64_t next_free = 0;
  };

  // 0 if the table is full.
  std::uint64_t take_slot() {
    const std::lock_guard lock(mutex_);
    if (first_free_ != 0) return std::exchange(first_free_, slots_[first_free_].next_free);
    return last_used_ + 1 < kHandleLimit ? ++last_used_ : 0;
  }

  void return_slot(std::uint64_t index) {
    const std::lock_guard lock(mutex_);
    slots_[index].next_free = std::exchange(first_free_, index);
  }

  std::array<HandleSlot, kHandleLimit> slots_{};
  std::mutex mutex_;
  std::uint64_t first_free_ = 0;
  std::uint64_t last_used_ = 0;
};

}  // namespace plumb::core::api
