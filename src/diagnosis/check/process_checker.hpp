#pragma once

#include <array>
#include <deque>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "diagnosis/check/job_order.hpp"
#include "diagnosis/check/own_accesses.hpp"
#include "diagnosis/check/pending_buffers.hpp"

namespace plumb::core::race {

// A window, as the process's part of the checker needs it.
class CheckedWindow {
 public:
  // These three are called under the lock.
  virtual OwnAccesses& own_accesses() = 0;
  // Returns whether it has recorded anything.
  virtual bool collect(const Stretch& stretch) = 0;
  // Counts a barrier of the job. All ranks of the window give the same answer.
  virtual bool is_due_at_barrier() = 0;

  // Collective over the window's ranks, with no lock held.
  virtual void review() = 0;

 protected:
  ~CheckedWindow() = default;
};

// What the checker keeps once in a process, under the one lock that also guards each window's part.
// All threads share one sequence of events, so whatever they do in turn counts as ordered.
class ProcessChecker {
 public:
  class Locked {
   public:
    explicit Locked(ProcessChecker& checker) : lock_(checker.mutex_), checker_(checker) {}
    ProcessChecker* operator->() const { return &checker_; }
    ProcessChecker& operator*() const { return checker_; }

   private:
    std::lock_guard<std::mutex> lock_;
    ProcessChecker& checker_;
  };
  static Locked lock();

  // In an order that is the same in all processes, so that reviews in turn cannot deadlock.
  static std::vector<CheckedWindow*> windows();
  static std::vector<CheckedWindow*> windows_due_at_barrier();

  void add(std::uint64_t context, CheckedWindow& window);
  void remove(std::uint64_t context);
  void note_new_memory(CheckedWindow& window);

  // A call begins: finds what the program has done with its memory since the last one.
  void enter(PlaceId place, bool is_sync = false);
  // It ends. The watchpoints turn to `window`, if there is one.
  void leave(CheckedWindow* window = nullptr);
  // Until the next call, the program may be reading flags of this channel.
  void poll(const Channel& flags);

  Time tick();
  // For a record.
  Moment now();
  // Returns the event's number.
  std::int64_t release(const Channel& channel, std::int64_t level = 0);
  void acquire(const Channel& channel, std::int64_t level = kNone);
  void leave_collective(bool is_of_job);
  EventLog log_since(Time time, std::int64_t first_phase) const;

  // As Stretch::round.
  std::optional<std::uint64_t> comparing_round();
  bool may_copy_buffers() { return buffer_budget.allows(last_time_); }
  bool has_threads() const { return has_threads_; }

  JobFacts job;
  std::uint64_t windows_made = 0;
  bool is_blind = false;
  bool has_synchronous_sends = false;
  PendingBuffers buffers;
  Budget buffer_budget;
  Budget window_budget;

 private:
  Moment passing_moment() { return {tick(), phase_, next_event()}; }
  std::int64_t next_event() const { return first_event_ + std::ssize(events_); }
  bool is_watched(const CheckedWindow* window) const {
    return window == watched_[0] || window == watched_[1];
  }
  void append(const OrderEvent& event);

  std::mutex mutex_;
  std::map<std::uint64_t, CheckedWindow*> windows_;
  std::array<CheckedWindow*, 2> watched_{};  // The window that was used last, and the one before.
  Watchpoints watchpoints_;
  std::vector<std::uintptr_t> addresses_;
  std::uint64_t round_ = 0;

  Time last_time_ = 0;
  std::int64_t phase_ = 0;
  std::deque<OrderEvent> events_;
  std::int64_t first_event_ = 0;
  std::int64_t first_movable_ = 0;  // No record lies after this event or a later one.
  Time complete_since_ = 0;
  std::optional<Channel> polled_;
  bool follows_sync_ = false;

  Moment last_leave_;
  std::thread::id first_thread_;
  bool has_threads_ = false;
};

}  // namespace plumb::core::race
