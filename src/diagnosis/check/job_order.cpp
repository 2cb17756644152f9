#include "diagnosis/check/job_order.hpp"

#include "diagnosis/check/process_checker.hpp"

namespace plumb::core::race {

using Meeting = OrderingCall::Meeting;

void describe_job(JobFacts facts) { ProcessChecker::lock()->job = facts; }

int job_size() { return ProcessChecker::lock()->job.size; }

void note_unseen_order() { ProcessChecker::lock()->is_blind = true; }

void call_begins(const OrderingCall& call) {
  const PlaceId place = current_place();
  const auto process = ProcessChecker::lock();
  process->enter(place);
  if (call.sent_byte != 0) process->buffers.note_send(call.sent_byte, place);
  const int self = process->job.rank;
  if (call.sends_to != OrderingCall::kNobody) {
    process->release({Medium::message, 0, call.sends_to, self, call.send_tag});
  }
  if (call.posts_receive) process->release({Medium::receipt, 0, kAny, self});
  if (call.starts_collective) process->release({Medium::nonblocking_collective});
  if (call.meeting != Meeting::none) process->release({Medium::collective});
}

void call_ends(const OrderingCall& call) {
  {
    const auto process = ProcessChecker::lock();
    const int self = process->job.rank;
    if (call.receives_from != OrderingCall::kNobody) {
      process->acquire({Medium::message, 0, self, call.receives_from, call.receive_tag});
    }
    if (call.awaits_receiver) process->acquire({Medium::receipt, 0, kAny, call.sends_to});
    if (call.completes_requests) {
      process->acquire({Medium::message, 0, self});
      if (process->has_synchronous_sends) process->acquire({Medium::receipt});
      process->acquire({Medium::nonblocking_collective});
    }
    process->has_synchronous_sends |= call.awaits_receiver;
    if (call.meeting != Meeting::none) process->leave_collective(call.meeting != Meeting::of_some);
    process->leave();
    if (call.meeting != Meeting::barrier_of_job) return;
  }
  for (CheckedWindow* window : ProcessChecker::windows_due_at_barrier()) window->review();
}

void review_remaining_windows() {
  if (!is_checking()) return;
  const PlaceId place = current_place();
  ProcessChecker::lock()->enter(place);
  for (CheckedWindow* window : ProcessChecker::windows()) window->review();
}

}  // namespace plumb::core::race
