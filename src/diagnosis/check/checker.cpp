#include "diagnosis/check/checker.hpp"

#include <dlfcn.h>

#include <array>
#include <atomic>

#include "base/program_call.hpp"
#include "diagnosis/check/epoch_tracker.hpp"
#include "diagnosis/check/process_checker.hpp"
#include "diagnosis/check/reporter.hpp"
#include "diagnosis/check/review.hpp"
#include "diagnosis/check/review_schedule.hpp"

namespace plumb::core::race {
namespace {

using Call = Synchronization::Call;

constexpr std::size_t kMostRunsOfAccess = 1 << 16;
constexpr std::uint64_t kLongestKeptPut = 256;

// What this thread's begins() has left for its saw().
struct CallInProgress {
  bool is_followed = false;
  bool has_no_epoch = false;
  PlaceId place = kUnknownPlace;
};
constinit thread_local CallInProgress in_progress;

// Each front door has its own copy of the checker, which does not see the other's calls.
bool has_other_door(FrontDoor door) {
  return ::dlsym(RTLD_DEFAULT, door == FrontDoor::mpi ? "plumb_init" : "PMPI_Barrier") != nullptr;
}

std::string name_of_call() { return program_call.name != nullptr ? program_call.name : "call"; }

// Turns one window's calls into records and events, and has them reviewed. Its state is under the
// ProcessChecker's lock, but for what opened() settles.
class WindowChecker final : public Observer, private CheckedWindow {
 public:
  WindowChecker() = default;
  WindowChecker(const WindowChecker&) = delete;
  WindowChecker& operator=(const WindowChecker&) = delete;
  ~WindowChecker() override { retire(); }

  Status opened(const ObservedWindow& window) override;
  void begins(const ObservedOperation& call) override;
  void saw(const ObservedOperation& call, const Status& outcome) override;
  void begins(const Synchronization& call) override;
  void saw(const Synchronization& call, const Status& outcome) override;
  void saw(Violation violation) override;
  void saw_peer_memory_exposed() override { note_unseen_order(); }

 private:
  OwnAccesses& own_accesses() override { return own_; }
  bool collect(const Stretch& stretch) override;
  bool is_due_at_barrier() override { return schedule_.count_barrier(); }
  void review() override;

  void check_uniformity(std::string_view key, std::uint64_t least, std::uint64_t most);
  Status check_fence_agreement(Assertions assertions, PlaceId place);
  void retire();

  Channel own_flags() const { return {Medium::flag, team_->context(), rank_}; }
  Channel counter(int target, std::int64_t number) const {
    return {Medium::signal, team_->context(), target, kAny, number};
  }
  Channel flags_of(const ObservedOperation& call) const;
  bool is_idle_flush(const Synchronization& call) const;
  bool may_poll(const Synchronization& call) const;
  void add_buffers(ProcessChecker& process, const ObservedOperation& call);

  void complete(ProcessChecker& process, std::optional<int> target, bool remotely);
  void before_fence(ProcessChecker& process, Assertions assertions);
  void after_success(ProcessChecker& process, const Synchronization& call);

  // The checker's collective calls have a team of their own. Empty if the window is not checked.
  std::optional<Team> team_;
  int rank_ = 0;
  FrontDoor door_ = FrontDoor::native;
  std::function<Hints()> hints_;
  PlaceId made_at_ = kUnknownPlace;
  bool is_whole_job_ = false;
  bool writes_findings_ = false;
  std::int64_t first_phase_ = 0;

  Journal journal_;
  OwnAccesses own_;
  std::vector<Finding> findings_;
  std::optional<EpochTracker> epochs_;  // Empty until the window is open and checked.
  ReviewSchedule schedule_;
  std::map<std::pair<int, std::int64_t>, std::int64_t> signalled_;  // By target and counter.

  // Programs flush in loops, so a flush with nothing to do takes no lock. Relaxed: the program
  // orders an operation before the flush that is to complete it.
  std::atomic<bool> has_local_work_ = false;
  std::atomic<bool> has_remote_work_ = false;
};

Status WindowChecker::opened(const ObservedWindow& window) {
  if (!window.is_checked_by_all) {
    notice("PLUMB_CHECK is not set on every rank, so a window goes unchecked; set it on all");
    note_unseen_order();
    return {};
  }
  team_.emplace(window.team.duplicate());
  rank_ = team_->rank();
  door_ = window.door;
  hints_ = window.hints;
  made_at_ = current_place();
  if (has_other_door(door_)) note_unseen_order();

  // The agreement comes last, so that no operation lands before its target has a copy to compare.
  JobFacts job;
  bool is_regular = false;
  bool is_among_first = false;
  {
    const auto process = ProcessChecker::lock();
    process->enter(made_at_);
    process->release({Medium::collective});
    job = process->job;
    process->is_blind = process->is_blind || job.size == 0;
    is_regular = !process->is_blind;
    is_among_first = ++process->windows_made <= ReviewSchedule::kCloselyReviewedWindows;
    own_.add_region(window.memory, 0, window.unit);
    process->note_new_memory(*this);
  }
  begin_report(job.rank);
  const std::uint64_t candidacy = static_cast<std::uint64_t>(job.rank) << 32 | rank_;
  const std::uint64_t bytes = window.memory.size();
  const auto flag = [](bool is_so) { return std::uint64_t{is_so ? 1U : 0U}; };
  std::array least{candidacy,
                   flag(is_regular),
                   flag(!job.may_use_threads),
                   flag(is_among_first),
                   bytes,
                   ~bytes,
                   window.unit,
                   ~window.unit};
  PLUMB_TRY(team_->agree_on_least({}, least));
  const auto [writer, all_regular, no_threads, all_among_first, least_bytes, bytes_complement,
              least_unit, unit_complement] = least;
  writes_findings_ = writer == candidacy;
  is_whole_job_ = all_regular != 0 && team_->size() == job.size;
  using Pace = ReviewSchedule::Pace;
  Pace pace = all_among_first != 0 ? Pace::close : Pace::sparse;
  if (all_regular == 0 || no_threads == 0) pace = Pace::never;
  const Hints hints = hints_();
  if (hints.same_size) check_uniformity("same_size", least_bytes, ~bytes_complement);
  if (hints.same_disp_unit) check_uniformity("same_disp_unit", least_unit, ~unit_complement);

  const auto process = ProcessChecker::lock();
  process->leave_collective(is_whole_job_);
  const Moment now = process->now();
  first_phase_ = now.phase;
  epochs_.emplace(*team_, journal_, now.time);
  schedule_ = {pace, now.time};
  process->add(team_->context(), *this);
  process->leave(this);
  return {};
}

void WindowChecker::check_uniformity(std::string_view key, std::uint64_t least,
                                     std::uint64_t most) {
  if (least == most) return;
  findings_.push_back(
      {.rule = Rule::false_hint,
       .first = {rank_, made_at_, name_of_call()},
       .problem = fmt::format("{} is promised, but the ranks give from {} to {}", key, least, most),
       .remedy = fmt::format("drop the info key {}", key)});
}

void WindowChecker::retire() {
  const auto process = ProcessChecker::lock();
  if (team_) process->remove(team_->context());
  process->buffers.forget(&findings_);
  journal_.clear();
  own_.clear();
}

bool WindowChecker::collect(const Stretch& stretch) {
  AccessRecord model = epochs_->record(Deed::touch, rank_, kUnknownPlace, stretch.to);
  model.end = stretch.from;
  model.is_polled = stretch.is_polling;
  const std::size_t before = journal_.bytes();
  own_.collect(stretch, model, journal_);
  return journal_.bytes() != before;
}

Channel WindowChecker::flags_of(const ObservedOperation& call) const {
  const Footprint& footprint = call.access.target.footprint;
  return {Medium::flag,
          team_->context(),
          call.operation.rank,
          kAny,
          static_cast<std::int64_t>(call.access.target_first()),
          footprint.end - footprint.first};
}

void WindowChecker::begins(const ObservedOperation& call) {
  if (!team_) return;
  const Access& access = call.access;
  const int target = call.operation.rank;
  const PlaceId place = current_place();
  in_progress.is_followed = true;
  in_progress.place = place;

  const auto process = ProcessChecker::lock();
  process->enter(place);
  AccessRecord made = epochs_->record(Deed::operation, target, place, process->now());
  made.verb = access.verb;
  made.op = access.op;
  made.element = access.element;
  made.is_retyped = call.is_staged;
  made.is_active = made.hold == Hold::none && !in_progress.has_no_epoch;
  if (made.is_remote_write() && access.bytes != 0 &&
      (access.is_atomic() || access.bytes <= kLongestFlag)) {
    const std::int64_t event = process->release(flags_of(call));
    if (access.is_atomic()) made.carriers.push_back(event);
  }
  if (access.signal) {
    std::int64_t& sum = signalled_[{target, access.signal.counter}];
    const std::int64_t event = process->release(counter(target, access.signal.counter), sum);
    sum = std::min(sum, kNone - access.signal.amount) + access.signal.amount;
    made.carriers.push_back(event);
    if (access.bytes == 0) return journal_.carry_writes(target, event, false);
  }
  made.runs = runs_of(access.target.shape, access.bytes, access.offset, kMostRunsOfAccess);
  if (made.runs.size() == kMostRunsOfAccess) journal_.note_loss();
  if (access.verb == Verb::put && access.bytes <= kLongestKeptPut &&
      access.source.footprint.contiguous && access.target.footprint.contiguous) {
    made.data.assign(access.source.first(), access.source.first() + access.bytes);
  }
  journal_.open(std::move(made), call.serial, access.fetches());
}

void WindowChecker::saw(const ObservedOperation& call, const Status& outcome) {
  const bool has_no_epoch = std::exchange(in_progress.has_no_epoch, false);
  if (!team_ || !std::exchange(in_progress.is_followed, false)) return;
  const int target = call.operation.rank;
  const auto process = ProcessChecker::lock();
  if (call.access.is_atomic() && call.access.fetches()) process->acquire(flags_of(call));
  if (epochs_->has_locked_all() || call.access.fetches()) epochs_->take_late_lock(*process, target);
  if (has_no_epoch || !outcome.ok()) {
    complete(*process, target, true);
  } else if (call.ending == Ending::call) {
    journal_.complete_fetch(target, call.serial, process->now());
  } else if (!call.is_staged) {
    add_buffers(*process, call);
  }
  has_local_work_.store(true, std::memory_order_relaxed);
  has_remote_work_.store(true, std::memory_order_relaxed);
  process->leave(this);
}

void WindowChecker::add_buffers(ProcessChecker& process, const ObservedOperation& call) {
  const Access& access = call.access;
  const Budget::Charge charge(process.buffer_budget);
  const auto add = [&](const End& end, bool is_result) {
    if (end.footprint.bytes == 0) return;
    const auto base = static_cast<std::int64_t>(address_of(end.base));
    process.buffers.add({.findings = &findings_,
                         .rank = rank_,
                         .target = call.operation.rank,
                         .serial = call.serial,
                         .verb = access.verb,
                         .place = in_progress.place,
                         .is_result = is_result,
                         .is_signalled = static_cast<bool>(access.signal),
                         .runs = runs_of(end.shape, access.bytes, base, kMostRunsOfAccess / 64),
                         .first = wrapping_add(base, end.footprint.first),
                         .end = wrapping_add(base, end.footprint.end)},
                        process.may_copy_buffers());
  };
  if (door_ == FrontDoor::mpi || access.bytes > kShortSourceBytes) {
    add(access.source, false);
    if (access.verb == Verb::compare_and_swap) {
      add(End::of_bytes(pointer_to(address_of(access.compare)), access.bytes), false);
    }
  }
  add(access.result, true);
}

// Whether programs make the call in a loop that loads a flag in their own part of the window.
bool WindowChecker::may_poll(const Synchronization& call) const {
  if (call.call == Call::sync || call.call == Call::unlock_all) return true;
  return call.rank == rank_ &&
         (call.call == Call::lock || call.call == Call::unlock || call.call == Call::flush);
}

bool WindowChecker::is_idle_flush(const Synchronization& call) const {
  if (call.call == Call::flush_local || call.call == Call::flush_local_all) {
    return !has_local_work_.load(std::memory_order_relaxed);
  }
  return (call.call == Call::flush || call.call == Call::flush_all) && !may_poll(call) &&
         !has_remote_work_.load(std::memory_order_relaxed);
}

// Operations count as complete from the beginning of the call that completes them, so that they
// precede the order which that call passes on.
void WindowChecker::begins(const Synchronization& call) {
  in_progress.is_followed = team_ && !is_idle_flush(call);
  if (!in_progress.is_followed) return;
  const PlaceId place = in_progress.place = current_place();
  const auto process = ProcessChecker::lock();
  process->enter(place, call.call == Call::sync);
  switch (call.call) {
    case Call::fence:
      return before_fence(*process, call.assertions);
    case Call::free:
      complete(*process, {}, true);
      process->release({Medium::collective});
      return;
    case Call::unlock:
    case Call::unlock_all: {
      const std::optional<int> target = epochs_->unlocked_by(call.rank);
      complete(*process, target, true);
      return epochs_->before_unlock(*process, target);
    }
    case Call::flush:
    case Call::flush_local:
      return complete(*process, call.rank, call.call == Call::flush);
    case Call::flush_all:
    case Call::flush_local_all:
      return complete(*process, {}, call.call == Call::flush_all);
    case Call::post:
      return epochs_->before_post(*process, call, place);
    case Call::complete:
      complete(*process, {}, false);
      return epochs_->before_complete(*process);
    case Call::request_wait:
    case Call::request_test:
      process->buffers.complete({&findings_, call.rank, call.serial}, place);
      return journal_.complete_fetch(call.rank, call.serial, process->now());
    default:
      return;
  }
}

void WindowChecker::saw(const Synchronization& call, const Status& outcome) {
  if (!std::exchange(in_progress.is_followed, false)) return;
  // A fence that reports an operation's fault has still met the other ranks.
  const bool has_met = call.call == Call::fence
                           ? outcome.code() != Code::sync && outcome.code() != Code::peer_failed
                           : call.call == Call::free && outcome.ok();
  {
    const auto process = ProcessChecker::lock();
    if (!process->has_threads()) journal_.note_landing(process->tick());
    if (has_met) {
      epochs_->close_exposure(*process);
      process->leave_collective(is_whole_job_);
    } else if (outcome.ok() && call.is_done) {
      after_success(*process, call);
      if (may_poll(call)) process->poll(own_flags());
    }
    if (!has_met) return process->leave(this);
  }
  if (call.call == Call::fence && !check_fence_agreement(call.assertions, in_progress.place).ok()) {
    return;
  }
  const Moment met = ProcessChecker::lock()->now();
  review();
  if (call.call == Call::free) retire();
  const auto process = ProcessChecker::lock();
  // The review is a barrier, so no operation of the new epoch is earlier than `met`.
  if (call.call == Call::fence) epochs_->after_fence(call.assertions, in_progress.place, met);
  process->leave(call.call == Call::fence ? this : nullptr);
}

void WindowChecker::after_success(ProcessChecker& process, const Synchronization& call) {
  const PlaceId place = in_progress.place;
  const bool no_check = call.assertions.no_check;
  switch (call.call) {
    case Call::lock:
    case Call::try_lock: {
      const Hold hold = call.lock_kind == LockKind::exclusive ? Hold::exclusive : Hold::shared;
      return epochs_->after_lock(process, call.rank, hold, no_check, place);
    }
    case Call::lock_all:
      return epochs_->after_lock(process, kAny, Hold::shared, no_check, place);
    case Call::flush:
      return epochs_->take_late_lock(process, call.rank);
    case Call::sync:
      return epochs_->after_sync(process);
    case Call::start:
      return epochs_->after_start(process, call, place);
    case Call::wait:
    case Call::test:
      return epochs_->after_wait(process);
    case Call::signal_wait:
      return process.acquire(counter(rank_, call.counters[call.which]), call.counts[call.which]);
    case Call::signal_count:
      return process.acquire(counter(rank_, call.counters[0]), call.count);
    case Call::attach:
      own_.add_region(call.memory, static_cast<std::int64_t>(address_of(call.memory.data())), 1);
      return process.note_new_memory(*this);
    case Call::detach:
      return own_.remove_region(call.memory.data());
    default:
      return;
  }
}

void WindowChecker::complete(ProcessChecker& process, std::optional<int> target, bool remotely) {
  {
    const Budget::Charge charge(process.buffer_budget);
    process.buffers.complete({&findings_, target}, in_progress.place);
  }
  const Moment now = process.now();
  journal_.complete_fetches(target, now);
  if (remotely) journal_.complete_writes(target, now);
  const bool has_local_work = journal_.has_fetches() || process.buffers.has_any_of(&findings_);
  has_local_work_.store(has_local_work, std::memory_order_relaxed);
  has_remote_work_.store(has_local_work || journal_.has_writes(), std::memory_order_relaxed);
}

void WindowChecker::before_fence(ProcessChecker& process, Assertions assertions) {
  const PlaceId place = in_progress.place;
  if (const AccessRecord* open =
          assertions.no_precede ? journal_.any_active_operation() : nullptr) {
    add_once(findings_, {.rule = Rule::false_assertion,
                         .first = {rank_, open->place, action_of(open->verb)},
                         .second = {rank_, place, "MPI_MODE_NOPRECEDE"},
                         .problem = "the fence has an operation to complete",
                         .remedy = "call MPI_Win_fence without MPI_MODE_NOPRECEDE"});
  }
  epochs_->before_fence(assertions, place);
  complete(process, {}, true);
  process.release({Medium::collective});
}

Status WindowChecker::check_fence_agreement(Assertions assertions, PlaceId place) {
  std::array<std::uint64_t, 2> all{assertions.no_precede ? 1U : 0U,
                                   assertions.no_succeed ? 1U : 0U};
  PLUMB_TRY(team_->agree_on_least({}, all));
  const auto check = [&](bool is_asserted, std::uint64_t by_all, std::string_view name) {
    if (!is_asserted || by_all != 0) return;
    const auto process = ProcessChecker::lock();
    add_once(findings_, {.rule = Rule::false_assertion,
                         .first = {rank_, place, std::string(name)},
                         .problem = fmt::format("not every rank asserts {}", name),
                         .remedy = "give it to MPI_Win_fence on all ranks, or on none"});
  };
  check(assertions.no_precede, all[0], "MPI_MODE_NOPRECEDE");
  check(assertions.no_succeed, all[1], "MPI_MODE_NOSUCCEED");
  return {};
}

void WindowChecker::saw(Violation violation) {
  if (!epochs_) return;
  const PlaceId place = current_place();
  const Party party{rank_, place, name_of_call()};
  in_progress.has_no_epoch = in_progress.has_no_epoch ||
                             violation == Violation::operation_without_epoch ||
                             violation == Violation::operation_outside_epoch;
  const auto process = ProcessChecker::lock();
  const std::optional<PlaceId> no_succeed_at = epochs_->no_succeed_at();
  if (violation != Violation::operation_without_epoch || !no_succeed_at) {
    return add_once(findings_, finding_of(violation, party));
  }
  add_once(findings_, {.rule = Rule::false_assertion,
                       .first = {rank_, *no_succeed_at, "MPI_MODE_NOSUCCEED"},
                       .second = party,
                       .problem = "an operation follows the fence",
                       .remedy = "call MPI_Win_fence without MPI_MODE_NOSUCCEED"});
}

// A review fails only if a rank is lost, which the program's own next call reports.
void WindowChecker::review() {
  const Hints hints = hints_();
  Testimony mine;
  mine.rules = {.no_locks = hints.no_locks,
                .same_op = hints.accumulate_ops == "same_op",
                .mixes_reductions = door_ == FrontDoor::native};
  mine.title = {hints.name, made_at_};
  mine.door = door_;
  mine.writes = writes_findings_;
  {
    const auto process = ProcessChecker::lock();
    mine.records = journal_.testify();
    const std::span<const AccessRecord> exposure = epochs_->exposure();
    mine.records.insert(mine.records.end(), exposure.begin(), exposure.end());
    mine.findings = std::exchange(findings_, {});
    mine.rules.has_every_operation = !journal_.has_dropped();
    mine.visibility = {
        .window = team_->context(), .has_outsiders = !is_whole_job_, .is_blind = process->is_blind};
    mine.since = schedule_.begin_review(process->tick());
  }
  for (AccessRecord& made : mine.records) {
    made.begin.phase -= first_phase_;
    if (made.end.has_come()) made.end.phase -= first_phase_;
  }
  mine.log = [this, since = mine.since] {
    return ProcessChecker::lock()->log_since(since, first_phase_);
  };
  mine.at_standstill = [this] {
    const auto process = ProcessChecker::lock();
    const Budget::Charge charge(process->window_budget);
    own_.refresh(process->comparing_round());
  };
  const Result<std::vector<AccessRecord>> accesses = race::review(*team_, std::move(mine));
  if (!accesses.ok()) return;
  const auto process = ProcessChecker::lock();
  own_.learn(*accesses);
  process->leave();
}

}  // namespace
}  // namespace plumb::core::race

namespace plumb::core {

std::unique_ptr<Observer> make_checker(const Team& /*team*/) {
  return std::make_unique<race::WindowChecker>();
}

}  // namespace plumb::core
