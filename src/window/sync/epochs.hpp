#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/status.hpp"

namespace plumb::core {

// The access epoch, apart from locks on single ranks. The last two are open to every rank.
enum class Epoch : std::uint8_t { none, after_fence, started, fence, lock_all };

// Which epochs this rank has open on one window, and which calls they allow. PassiveSync and
// ActiveSync change it. It needs no lock, and its atomics are relaxed: the program orders its epoch
// calls before its operations.
class Epochs {
 public:
  Epoch access() const { return access_.load(std::memory_order_relaxed); }
  void set_access(Epoch epoch) { access_.store(epoch, std::memory_order_relaxed); }
  bool is_open_to_all() const { return access() >= Epoch::fence; }
  // A fence opens an epoch only if an operation follows it.
  void note_operation() {
    if (access() == Epoch::after_fence) set_access(Epoch::fence);
  }

  // lock_all counts as one lock.
  bool is_passive() const { return locks_.load(std::memory_order_relaxed) != 0; }
  void add_lock() { locks_.fetch_add(1, std::memory_order_relaxed); }
  // Sequentially consistent, which on some processors spares the unlock a fence.
  void remove_lock() { locks_.fetch_sub(1); }

  // Between post and wait.
  bool is_exposed() const { return exposed_.load(std::memory_order_relaxed); }
  void begin_exposure();
  void end_exposure() { exposed_.store(false, std::memory_order_relaxed); }

  // `open`: a lock or a start has opened an epoch on that rank.
  Status check_operation(int rank, bool open, bool has_request) const {
    const bool allowed = has_request ? is_passive() && (open || is_open_to_all())
                                     : open || is_open_to_all() || access() == Epoch::after_fence;
    return allowed ? Status() : refuse_operation(rank, has_request);
  }
  Status check_flush() const {
    return is_passive() ? Status() : fail(Code::sync, "a flush needs a lock or lock_all epoch");
  }
  // `call` is for the message.
  Status check_none(std::string_view call, bool fence_may_be_open = false) const;

 private:
  Status refuse_operation(int rank, bool has_request) const;

  std::atomic<Epoch> access_ = Epoch::none;
  std::atomic<bool> exposed_ = false;
  std::atomic<int> locks_ = 0;
};

}  // namespace plumb::core
