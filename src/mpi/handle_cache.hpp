#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace plumb::mpi {

// Finds the object behind a host's handle without a lock, in front of a table that has one. A
// handle has two possible slots and is left out if both are taken. Nothing is ever evicted, so the
// slot of a handle that the program may still use never changes under a reader.
//
// A front slot is open to any handle, and tried first. The object's address then does not depend on
// the handle's hash, so the processor can run ahead.
//
// Callers serialise insert() and erase(). Starts as zeros, so a global one needs no constructor.
template <class Handle, class Object, bool kHasFrontSlot = false>
class HandleCache {
 public:
  [[gnu::always_inline]] Object* find(Handle handle) const {
    // Acquire: pairs with the release in insert().
    if (kHasFrontSlot && front_.handle.load(std::memory_order_acquire) == handle) [[likely]] {
      return front_.object.load(std::memory_order_relaxed);
    }
    for (const CachedHandle& slot : pairs_[index_of(handle)]) {
      if (slot.handle.load(std::memory_order_acquire) == handle) [[likely]] {
        return slot.object.load(std::memory_order_relaxed);
      }
    }
    return nullptr;
  }

  void insert(Handle handle, Object* object) {
    if (find(handle) != nullptr) return;
    for (CachedHandle* slot : slots_for(handle)) {
      if (slot->object.load(std::memory_order_relaxed) != nullptr) continue;
      slot->object.store(object, std::memory_order_relaxed);
      // Release: publishes the object to the acquire in find().
      slot->handle.store(handle, std::memory_order_release);
      return;
    }
  }

  // Relaxed: the program orders the end of a handle after its last use.
  void erase(Handle handle) {
    for (CachedHandle* slot : slots_for(handle)) {
      if (slot->handle.load(std::memory_order_relaxed) != handle) continue;
      slot->handle.store(Handle{}, std::memory_order_relaxed);
      slot->object.store(nullptr, std::memory_order_relaxed);
    }
  }

 private:
  struct CachedHandle {
    std::atomic<Handle> handle{};
    std::atomic<Object*> object{};
  };
  using Pair = std::array<CachedHandle, 2>;

  static constexpr unsigned kIndexBits = 10;

  // Fibonacci hashing spreads both MPICH's serial numbers and Open MPI's evenly spaced addresses.
  static std::size_t index_of(Handle handle) {
    constexpr std::uint32_t kGoldenRatio = 0x9e3779b1;
    std::uint32_t bits = 0;
    if constexpr (std::is_pointer_v<Handle>) {
      bits = static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(handle));
    } else {
      bits = static_cast<std::uint32_t>(handle);
    }
    return (bits * kGoldenRatio) >> (32 - kIndexBits);
  }

  std::array<CachedHandle*, 3> slots_for(Handle handle) {
    Pair& pair = pairs_[index_of(handle)];
    return {kHasFrontSlot ? &front_ : &pair[0], &pair[0], &pair[1]};
  }

  CachedHandle front_{};
  alignas(sizeof(Pair)) std::array<Pair, std::size_t{1} << kIndexBits> pairs_{};
};

}  // namespace plumb::mpi
