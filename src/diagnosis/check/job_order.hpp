#pragma once

#include <atomic>
#include <cstdint>

// What a front door tells the checker of the order that arises outside windows. Thread-safe.

namespace plumb::core::race {

// From the first checked window on. Relaxed: the checker's state has its own lock.
inline constinit std::atomic<bool> has_checked_window{false};
inline bool is_checking() { return has_checked_window.load(std::memory_order_relaxed); }

struct JobFacts {
  int rank = 0;
  int size = 0;  // 0 if it is unknown.
  bool may_use_threads = true;
};
// Before a window is made.
void describe_job(JobFacts facts);
int job_size();

// The program has a way to order its ranks that the checker cannot see.
void note_unseen_order();

// A call that passes order between processes. Ranks are the job's.
struct OrderingCall {
  static constexpr int kUnknown = -1;  // Any rank, or any tag.
  static constexpr int kNobody = -2;

  enum class Meeting : std::uint8_t { none, of_some, of_job, barrier_of_job };

  int sends_to = kNobody;
  int send_tag = kUnknown;
  std::uintptr_t sent_byte = 0;  // The address of one that the message holds, if it is known.
  int receives_from = kNobody;
  int receive_tag = kUnknown;
  bool posts_receive = false;
  bool awaits_receiver = false;  // A synchronous send.
  Meeting meeting = Meeting::none;
  bool starts_collective = false;
  bool completes_requests = false;
};
void call_begins(const OrderingCall& call);
void call_ends(const OrderingCall& call);

// As the job ends, and collective over it: reviews the windows that were never freed.
void review_remaining_windows();

}  // namespace plumb::core::race
