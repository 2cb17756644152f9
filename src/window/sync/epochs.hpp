#pragma once

#include <atomic>
#include <cstdint>
#include <string_view>

#include "base/status.hpp"
#include "window/access/leniency.hpp"

namespace plumb::core {

// The access epoch, apart from locks on single ranks. The last two are open to every rank.
enum class Epoch : std::uint8_t { none, after_fence, started, fence, lock_all };

// Which epochs this rank has open on one window, and which calls they allow. PassiveSync and
// ActiveSync change it. It needs no lock, and its atomics are relaxed: the program orders its epoch
// calls before its operations.
//
// Under leniency epochs overlap. access() is then the widest, and never `none` during a start,
// which keeps the lock calls off their hot paths.
class Epochs {
 public:
  explicit Epochs(const Leniency& leniency) : leniency_(leniency) {}

  bool tolerates(Violation violation) const { return leniency_.tolerates(violation); }

  Epoch access() const { return access_.load(std::memory_order_relaxed); }
  void set_access(Epoch epoch) { access_.store(epoch, std::memory_order_relaxed); }
  bool is_open_to_all() const { return access() >= Epoch::fence; }
  // A fence opens an epoch only if an operation follows it.
  void note_operation() {
    if (access() == Epoch::after_fence) set_access(Epoch::fence);
  }

  // Between start and complete.
  bool is_started() const { return started_.load(std::memory_order_relaxed); }
  void begin_start();
  void end_start();
  // After a fence, or the end of lock_all. `next` holds unless a start or a lock is still open.
  void end_access(Epoch next) {
    set_access(is_started() ? Epoch::started : is_passive() ? Epoch::none : next);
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
  bool covers(bool open) const {
    return open || is_open_to_all() || access() == Epoch::after_fence;
  }
  Status check_operation(int rank, bool open, bool has_request) const {
    const bool allowed = has_request ? is_passive() && (open || is_open_to_all()) : covers(open);
    return allowed ? Status() : judge_operation(rank, open, has_request);
  }
  // For plumb's own calls, which no leniency covers.
  Status check_signal(int rank, bool open) const {
    return covers(open) ? Status() : no_epoch_on(rank);
  }
  Status check_atomic(int rank, bool open) const;
  Status check_flush() const {
    return is_passive() || tolerates(Violation::flush_without_lock)
               ? Status()
               : fail(Code::sync, "a flush needs a lock or lock_all epoch");
  }
  // `call` is for the message, and `violation` is what that call is if an epoch is open.
  Status check_none(std::string_view call, Violation violation,
                    bool fence_may_be_open = false) const;

 private:
  static Status no_epoch_on(int rank);
  Status judge_operation(int rank, bool open, bool has_request) const;

  std::atomic<Epoch> access_ = Epoch::none;
  std::atomic<bool> exposed_ = false;
  std::atomic<bool> started_ = false;
  std::atomic<int> locks_ = 0;
  const Leniency& leniency_;
};

}  // namespace plumb::core
