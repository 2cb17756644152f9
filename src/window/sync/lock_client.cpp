#include "window/sync/lock_client.hpp"

#include <vector>

#include "base/program_call.hpp"
#include "window/target/lock_holders.hpp"

namespace plumb::core {

// The goal of a wait for a lock that has been refused. Only the target knows the holders on other
// nodes, so it is asked.
class LockClient::LockGoal final : public WaitGoal {
 public:
  explicit LockGoal(LockClient& client) : client_(client) {}

  void aim_at(int rank) {
    program_call.has_met_lock_holder = true;
    if (std::exchange(rank_, rank) != rank) answer_.reset();
  }

  void inquire(const EngineLock& /*lock*/) override {
    if (rank_ == client_.team_.rank() || client_.block_.has_every_rank()) return;
    answer_ =
        client_.routes_.ask(rank_, {.kind = MessageKind::watch_holders, .flags = kAcknowledge});
  }

  std::string describe(const EngineLock& lock) override {
    std::vector<int> holders = rank_ == client_.team_.rank()
                                   ? holders_of(client_.local_.served(lock))
                                   : holders_in_block(client_.block_, rank_);
    const bool is_answered = answer_ != nullptr && answer_->arrived;
    for (WireReader ranks(is_answered ? answer_->payload : ConstBytes());
         ranks.rest().size() >= sizeof(std::int32_t);) {
      holders.push_back(ranks.get<std::int32_t>());
    }
    const std::string goal = fmt::format("the lock of rank {}", rank_);
    if (!holders.empty()) return fmt::format("{}, held by {}", goal, ranks_text(holders));
    return goal + (answer_ != nullptr && !is_answered ? ", which does not answer"
                                                      : ", which others keep taking first");
  }

 private:
  LockClient& client_;
  int rank_ = 0;
  std::shared_ptr<const Answer> answer_;
};

// The pauses of one wait for a mapped lock. The waiter looks only at the target and at the holders
// on its own node; the target looks at the others, so waiting opens no connection to them.
class LockClient::HolderWatch {
 public:
  explicit HolderWatch(LockClient& client)
      : client_(client), goal_(client), wait_(client.team_.wait_for(client.team_.rank(), &goal_)) {}

  // After an attempt at that rank's lock has failed.
  Status pause(int rank) {
    goal_.aim_at(rank);
    PLUMB_TRY(wait_.pause_before_retry());
    if (wait_.waited() - last_look_ < FailureDetector::interval()) return {};
    last_look_ = wait_.waited();
    return client_.watch_holders(rank, client_.team_.engine().lock());
  }

 private:
  LockClient& client_;
  LockGoal goal_;
  Wait wait_;
  Clock::duration last_look_{};
};

Status LockClient::watch_holders(int rank, const EngineLock& lock) {
  FailureDetector failures = team_.failures();
  if (rank == team_.rank()) {
    if (Peer* lost = local_.find_lost_holder(lock)) team_.engine().note_failure(*lost);
    return failures.check(lock);
  }
  if (targets_[rank].control != nullptr) {
    for (const int holder : block_.holders_of(rank)) failures.probe(holder, lock);
    // Anew, since one may have let go before it ended.
    for (const int holder : block_.holders_of(rank)) PLUMB_TRY(failures.require(holder, lock));
    if (block_.has_every_rank()) return {};
    failures.probe(rank, lock);
  }
  routes_.tell(rank, {.kind = MessageKind::watch_holders}, lock);
  return failures.require(rank, lock);
}

Status LockClient::acquire(int rank, bool exclusive) {
  Control* const control = targets_[rank].control;
  if (control == nullptr) return acquire_by_message(rank, exclusive);
  LockWord::Verdict verdict = control->lock.try_acquire({.exclusive = exclusive});
  LockWaiter waiter(exclusive);
  HolderWatch watch(*this);
  while (verdict != LockWord::Verdict::granted) {
    PLUMB_TRY(watch.pause(rank));
    verdict = control->lock.try_acquire(waiter.next_attempt(verdict, Clock::now()));
  }
  return {};
}

// A release by message has no answer, so it may have reached the target and not yet been read.
Result<bool> LockClient::try_acquire(int rank, bool exclusive) {
  Control* const control = targets_[rank].control;
  if (control != nullptr && control->lock.take_if_ungated(exclusive)) return true;
  EngineLock lock = team_.engine().lock();
  if (control == nullptr) {
    PLUMB_TRY(routes_.connect(rank, lock));
    PLUMB_LET(acquired, try_once(rank, exclusive, lock));
    if (acquired) return true;
  } else if (rank == team_.rank()) {
    team_.progress().poll(lock);
  }
  PLUMB_LET(acquired, try_once(rank, exclusive, lock));
  // A loop of tries is a wait, which must end if a holder does.
  if (!acquired && Clock::now() - last_look_ >= FailureDetector::interval()) {
    last_look_ = Clock::now();
    PLUMB_TRY(watch_holders(rank, lock));
  }
  return acquired;
}

Result<bool> LockClient::try_once(int rank, bool exclusive, EngineLock& lock) {
  if (Control* control = targets_[rank].control) {
    return control->lock.try_acquire({.exclusive = exclusive}) == LockWord::Verdict::granted;
  }
  const auto flags =
      static_cast<std::uint8_t>(kLockFirst | kAcknowledge | (exclusive ? kExclusive : 0));
  const auto answer = routes_.ask(rank, {.kind = MessageKind::sync, .flags = flags});
  PLUMB_TRY(routes_.await(rank, *answer, lock));
  return static_cast<LockWord::Verdict>(answer->argument) == LockWord::Verdict::granted;
}

Status LockClient::acquire_by_message(int rank, bool exclusive) {
  EngineLock lock = team_.engine().lock();
  PLUMB_TRY(routes_.connect(rank, lock));
  const auto grant = routes_.expect_grant(rank, exclusive);
  const auto answer = routes_.ask(
      rank, {.kind = MessageKind::lock, .flags = exclusive ? kExclusive : std::uint8_t{0}});
  PLUMB_TRY(routes_.await(rank, *answer, lock));
  if (static_cast<LockWord::Verdict>(answer->argument) == LockWord::Verdict::granted) return {};

  LockGoal goal(*this);
  goal.aim_at(rank);
  Wait wait = team_.wait_for(rank, &goal);
  while (true) {
    const Clock::duration next_look = wait.waited() + FailureDetector::interval();
    PLUMB_TRY(wait.until(lock, [&] { return grant->arrived || wait.waited() >= next_look; }));
    if (grant->arrived) return {};
    PLUMB_TRY(watch_holders(rank, lock));
  }
}

Status LockClient::acquire_block() {
  const std::size_t members = block_.members().size();
  for (std::size_t i = 0; i < members; ++i) {
    if (block_.control(i).lock.try_acquire({}) != LockWord::Verdict::granted) {
      return contend_for_block(i);
    }
  }
  return {};
}

// Writers that take turns may never leave all the locks free at once. So during a LockWaiter's
// spell this keeps what it has won, and closes the gates of the rest. Between spells it keeps
// nothing: a writer that it waits for might itself be waiting for one of these.
Status LockClient::contend_for_block(std::size_t refused) {
  const std::size_t members = block_.members().size();
  std::vector<bool> held(refused, true);
  held.resize(members);
  const auto release_all = [&] {
    for (std::size_t i = 0; i < members; ++i) {
      if (held[i]) block_.control(i).lock.release(false);
      held[i] = false;
    }
  };

  LockWaiter waiter(false);
  HolderWatch watch(*this);
  LockWord::Attempt attempt;
  while (refused < members) {
    if (attempt.hold_back.count() == 0) release_all();
    if (Status paused = watch.pause(block_.members()[refused].rank); !paused.ok()) {
      release_all();
      return paused;
    }
    attempt = waiter.next_attempt(LockWord::Verdict::held, Clock::now());
    const std::size_t first = std::exchange(refused, members);
    // From the one that refused, so that a wait for one writer disturbs no other lock.
    for (std::size_t step = 0; step < members; ++step) {
      const std::size_t i = (first + step) % members;
      if (held[i]) continue;
      held[i] = block_.control(i).lock.try_acquire(attempt) == LockWord::Verdict::granted;
      if (held[i]) continue;
      if (refused == members) refused = i;
      if (attempt.hold_back.count() == 0) break;
    }
  }
  return {};
}

// An answer is only needed to complete operations. Whoever asks for the lock before the release has
// arrived waits for it.
Status LockClient::release_by_message(std::span<const Release> releases) {
  EngineLock lock = team_.engine().lock();
  for (const Release& release : releases) {
    if (Route* route = routes_.find(release.rank)) Completion::prepare_way(*route, lock);
  }
  Status status;
  std::vector<std::pair<int, std::shared_ptr<const Answer>>> answers;
  for (const auto [rank, exclusive] : releases) {
    Route* const route = routes_.find(rank);
    if (route != nullptr) status.keep_first(completion_.make_way(*route, lock));
    MessageHeader unlock{.kind = MessageKind::unlock};
    if (exclusive) unlock.flags = kExclusive;
    if (Completion::has_arrived(route) && team_.peer(rank).gone.ok()) {
      routes_.tell(rank, unlock, lock);
    } else {
      unlock.flags |= kAcknowledge;
      answers.emplace_back(rank, routes_.ask(rank, unlock));
    }
  }
  for (const auto& [rank, answer] : answers) PLUMB_TRY(routes_.await(rank, *answer, lock));
  return status;
}

}  // namespace plumb::core
