#include "window/window.hpp"

namespace plumb::core {
namespace {

Status not_dynamic(std::string_view call) {
  return fail(Code::flavor, "{} needs a dynamic window", call);
}

}  // namespace

Result<std::unique_ptr<Window>> Window::create(Runtime& runtime, const std::shared_ptr<Team>& team,
                                               const WindowRequest& request) {
  Team own_team = team->duplicate();
  PLUMB_LET(resources, build_window(runtime.services(), own_team, request));
  std::unique_ptr<Window> window(
      new Window(runtime.services(), own_team, request, std::move(resources)));
  if (Window* made = window.get(); made->observer_ != nullptr) {
    const Segment own = made->own_segment();
    PLUMB_TRY(made->observer_->opened({made->team_,
                                       request.flavor,
                                       request.door,
                                       {own.base, own.bytes},
                                       [made] { return made->hints(); },
                                       static_cast<std::uint64_t>(request.displacement_unit),
                                       made->targets_.common().is_checked_by_all}));
    made->completes_early_ = made->targets_.common().is_checked_by_all;
  }
  if (has_null_base(request)) window->note(Violation::null_base);
  return window;
}

Window::Window(WindowServices& services, const Team& team, const WindowRequest& request,
               WindowResources resources)
    : team_(team),
      flavor_(request.flavor),
      observer_(std::move(resources.observer)),
      leniency_(request.tolerated, observer_.get()),
      block_(std::move(resources.block)),
      targets_(std::move(resources.targets)),
      epochs_(leniency_),
      mapped_route_(team_, *block_, services.sessions),
      completion_(team_),
      local_(std::move(resources.local)),
      routes_(team_, *block_, targets_, services.sessions,
              flavor_ == Flavor::dynamic ? &services.keys : nullptr),
      poller_(team_),
      passive_(team_, *block_, targets_, *local_, epochs_, routes_, completion_,
               services.deferring),
      active_(team_, *block_, targets_, *local_, epochs_, routes_, completion_, poller_),
      signals_(team_, block_->counters_of(targets_[team_.rank()].control), block_->signal_count(),
               local_->mailbox(), poller_),
      hints_(std::move(resources.hints)) {
  if (flavor_ == Flavor::dynamic) {
    regions_ = std::make_unique<RegionCache>(team_, targets_, *local_, routes_, completion_,
                                             services.peer_mappings, observer_ == nullptr);
  }
  if (observer_ != nullptr) completion_.keep_observed();
}

Window::~Window() = default;

// Runs `body`, which may add what it has found to `call`.
template <class Body>
[[gnu::always_inline]] inline Status Window::synchronize(Synchronization call, Body body) {
  if (observer_ != nullptr) observer_->begins(call);
  Status outcome = body(call);
  if (!outcome.ok()) [[unlikely]]
    outcome = end_in_failure(call.rank, outcome);
  if (observer_ != nullptr) observer_->saw(call, outcome);
  return outcome;
}

// The same for a `body` that returns whether it has reached its goal.
template <class Body>
Result<bool> Window::attempt(Synchronization call, Body body) {
  Result<bool> done = false;
  PLUMB_TRY(synchronize(call, [&](Synchronization& seen) {
    done = body();
    seen.is_done = done.ok() && *done;
    return done.status();
  }));
  return done;
}

Status Window::close() {
  return synchronize({Call::free}, [&](auto&) { return team_.agree(settle_for_close()); });
}

// Open epochs are left as they are, since another rank may yet refuse. Their locks end with the
// window.
Status Window::settle_for_close() {
  const bool in_lock_or_start =
      epochs_.is_started() || (epochs_.is_passive() && epochs_.access() != Epoch::lock_all);
  PLUMB_TRY(epochs_.check_none("freeing the window", in_lock_or_start
                                                         ? Violation::free_in_lock_or_start
                                                         : Violation::free_in_other_epoch));
  if (!leniency_.would_tolerate(Violation::free_in_other_epoch)) return {};
  PLUMB_TRY(take_deferred_lock());
  complete_stores();
  if (!completion_.is_idle()) {
    EngineLock lock = team_.engine().lock();
    PLUMB_TRY(completion_.finish_all(Depth::remote, lock));
  }
  return active_.deliver_notices();
}

// For a call that completes operations while a lock epoch is open, which only leniency allows. The
// lock may be keeping one of them back.
Status Window::take_deferred_lock() {
  if (!epochs_.is_passive() || !leniency_.would_tolerate(Violation::overlapping_epochs)) return {};
  EngineLock lock = team_.engine().lock();
  return passive_.prepare_flush(std::nullopt, lock);
}

// A team that has lost a rank cannot go on, so nothing that is under way will complete. The program
// may reuse its buffers as soon as it has the error. `rank` is the one that the call was about.
Status Window::end_in_failure(int rank, const Status& failure) {
  if (failure.code() != Code::peer_failed && failure.code() != Code::protocol) return failure;
  EngineLock lock = team_.engine().lock();
  // A copy can fail of a rank's end before anybody has seen that end, or heard of its cause.
  if (targets_.has(rank)) team_.failures().probe(rank, lock);
  Status first = team_.failures().require(targets_.has(rank) ? rank : team_.rank(), lock);
  if (first.ok()) first = team_.failures().require(FailureDetector::kAnyRank, lock);
  first.keep_first(failure);
  completion_.abandon(first, lock);
  return first;
}

[[gnu::noinline]] Status Window::meet(int rank) {
  EngineLock lock = team_.engine().lock();
  return routes_.meet(rank, lock);
}

Status Window::issue(const Operation& operation, Ticket* ticket) {
  return issue_in_epoch(operation, ticket != nullptr ? Ending::request : Ending::synchronization,
                        ticket);
}

Status Window::issue_and_wait(const Operation& operation) {
  Ticket ticket;
  PLUMB_TRY(issue_in_epoch(operation, Ending::synchronization, &ticket));
  return wait(ticket);
}

// Programs poll by these.
Status Window::issue_and_complete(const Operation& operation) {
  Ticket ticket;
  PLUMB_TRY(issue_in_epoch(operation, Ending::call, &ticket));
  return poller_.poll();
}

[[gnu::always_inline]] inline Status Window::check_epoch(const Operation& operation, bool open,
                                                         Ending ending) const {
  if (operation.signal) [[unlikely]] {
    PLUMB_TRY(signals_.check(*operation.signal));
    return epochs_.check_signal(operation.rank, open);
  }
  return ending == Ending::call
             ? epochs_.check_atomic(operation.rank, open)
             : epochs_.check_operation(operation.rank, open, ending == Ending::request);
}

Status Window::issue_in_epoch(const Operation& operation, Ending ending, Ticket* ticket) {
  const int rank = operation.rank;
  if (ticket != nullptr) *ticket = {};
  PLUMB_TRY(targets_.check(rank));
  const Target& target = targets_[rank];
  Access access;
  access.signal = operation.signal.value_or(Signal());
  const bool is_staged = ticket != nullptr && ending == Ending::synchronization;
  const bool open = target.open.load(std::memory_order_relaxed);
  PLUMB_TRY(check_epoch(operation, open, ending));
  PLUMB_TRY(prepare_access(operation, access));
  Ticket early;
  if (completes_early_ && ticket == nullptr && access.fetches()) [[unlikely]]
    ticket = &early;
  access.has_request = ticket != nullptr;
  const bool has_data = access.bytes != 0;
  if (!has_data && !access.signal) return {};

  // A signal alone needs no route to counters that are mapped.
  const bool is_met = target.is_met() || (!has_data && target.control != nullptr);
  Status outcome = is_met ? Status() : meet(rank);
  if (outcome.ok() && has_data) {
    outcome =
        place_access(operation, target.extent, regions_ != nullptr, hints_.may_bounce(), access);
  }
  ObservedOperation call{operation, access, ending, false, is_staged};
  if (outcome.ok()) {
    // Relaxed: only the number matters.
    if (completes_early_) [[unlikely]]
      call.serial = serials_.fetch_add(1, std::memory_order_relaxed) + 1;
    if (observer_ != nullptr) observer_->begins(call);
    // Outside an epoch, no later call would complete it.
    const Result<bool> mapped = has_data
                                    ? carry(rank, target, access, !epochs_.covers(open), ticket)
                                    : raise(rank, target, access.signal);
    call.is_mapped = mapped.ok() && *mapped;
    if (!mapped.ok()) outcome = mapped.status();
  }
  if (ending == Ending::call && outcome.ok()) {
    complete_stores();
    outcome = await(*ticket);
  } else if (completes_early_ && ticket != nullptr && outcome.ok()) [[unlikely]] {
    outcome = await(std::exchange(*ticket, {}));
    if (ending == Ending::request) *ticket = {.rank = rank, .number = call.serial};
  }
  if (!outcome.ok()) [[unlikely]] {
    outcome = end_in_failure(rank, outcome);
  } else if (access.bounced) {
    Counters::mine().count(Event::bounced);
  }
  if (observer_ != nullptr) observer_->saw(call, outcome);
  return outcome;
}

// Returns whether the memory is mapped.
[[gnu::always_inline]] inline Result<bool> Window::carry(int rank, const Target& target,
                                                         Access& access, bool must_complete,
                                                         Ticket* ticket) {
  std::optional<MappedMemory> memory;
  if (regions_ != nullptr) {
    PLUMB_LET(found, regions_->resolve(rank, access));
    memory = found.memory;
    must_complete |= found.must_complete;
  } else if (rank == team_.rank()) {
    memory = local_->memory();
  } else if (target.mapped != nullptr) {
    memory = MappedMemory{target.mapped, {target.stripes}};
  }
  epochs_.note_operation();
  if (!memory) {
    PLUMB_TRY(carry_remotely(rank, access, must_complete, ticket));
    return false;
  }
  PLUMB_TRY(mapped_route_.carry(rank, target, *memory, access));
  if (must_complete) complete_stores();
  if (access.signal) PLUMB_TRY(raise(rank, target, access.signal));
  return true;
}

// Behind all that is under way to the rank. Returns whether that needed no route.
Result<bool> Window::raise(int rank, const Target& target, const Signal& signal) {
  epochs_.note_operation();
  const bool has_route = rank != team_.rank() && target.mapped == nullptr && target.is_met();
  if (!has_route) {
    local_->publish_own_accesses();
    block_->counters_of(target.control)->raise(signal);
    return true;
  }
  Access alone{.signal = signal};
  PLUMB_TRY(carry_remotely(rank, alone, false, nullptr));
  return false;
}

[[gnu::always_inline]] inline Status Window::carry_remotely(int rank, Access& access,
                                                            bool must_complete, Ticket* ticket) {
  EngineLock lock = team_.engine().lock();
  PLUMB_LET(kept_for_lock, passive_.admit(rank, access, lock));
  if (kept_for_lock) return {};
  Route& route = routes_.to(rank);
  Status status = route.carry(access, lock);
  completion_.started(route);
  if (!status.ok()) {
    // Some of it may be under way, and must leave the program's buffers before the error returns.
    if (status.code() != Code::peer_failed) (void)completion_.finish(&route, Depth::local, lock);
    return status;
  }
  if (must_complete) PLUMB_TRY(completion_.finish(&route, Depth::remote, lock));
  if (ticket != nullptr) *ticket = Completion::ticket_for(route, access.fetches());
  return {};
}

Result<bool> Window::test(Ticket ticket) {
  if (!ticket.pending()) return true;
  PLUMB_TRY(targets_.check(ticket.rank));
  return attempt(request_call(Call::request_test, ticket), [&]() -> Result<bool> {
    if (completes_early_) return true;
    const EngineLock lock = team_.engine().lock();
    return completion_.test(routes_.find(ticket.rank), ticket, lock);
  });
}

Status Window::wait(Ticket ticket) {
  if (!ticket.pending()) return {};
  PLUMB_TRY(targets_.check(ticket.rank));
  return synchronize(request_call(Call::request_wait, ticket),
                     [&](auto&) { return completes_early_ ? Status() : await(ticket); });
}

// The ticket of an operation that has completed early holds its serial number.
Synchronization Window::request_call(Call call, Ticket ticket) const {
  return {.call = call, .rank = ticket.rank, .serial = completes_early_ ? ticket.number : 0};
}

Status Window::await(Ticket ticket) {
  if (!ticket.pending()) return {};
  EngineLock lock = team_.engine().lock();
  return completion_.wait(routes_.find(ticket.rank), ticket, lock);
}

// Any of the four flushes; those of all ranks ignore `rank`.
template <Synchronization::Call kCall>
Status Window::flush_as(int rank) {
  constexpr bool kOfAll = kCall == Call::flush_all || kCall == Call::flush_local_all;
  constexpr bool kIsLocal = kCall == Call::flush_local || kCall == Call::flush_local_all;
  constexpr Depth kDepth = kIsLocal ? Depth::local : Depth::remote;
  kIsLocal ? complete_loads() : complete_stores();
  if (observer_ != nullptr && !completion_.has_work() && epochs_.is_passive() &&
      (kOfAll || targets_.has(rank)) && Poller::may_skip() &&
      observer_->has_counted_idle_flush(kCall)) {
    return {};
  }
  return synchronize({kCall, rank}, [&](auto&) -> Status {
    if (!kOfAll) PLUMB_TRY(targets_.check(rank));
    PLUMB_TRY(epochs_.check_flush());
    if (completion_.has_work()) {
      EngineLock lock = team_.engine().lock();
      PLUMB_TRY(passive_.prepare_flush(kOfAll ? std::nullopt : std::optional(rank), lock));
      PLUMB_TRY(kOfAll ? completion_.finish_all(kDepth, lock)
                       : completion_.finish(routes_.find(rank), kDepth, lock));
    }
    return poller_.poll();
  });
}

Status Window::flush(int rank) { return flush_as<Call::flush>(rank); }

Status Window::flush_all() { return flush_as<Call::flush_all>(); }

Status Window::flush_local(int rank) { return flush_as<Call::flush_local>(rank); }

Status Window::flush_local_all() { return flush_as<Call::flush_local_all>(); }

Status Window::sync() {
  return synchronize({Call::sync}, [&](auto&) {
    complete_stores();
    local_->see_served_updates();
    return poller_.poll();
  });
}

Status Window::lock(LockKind kind, int rank, Assertions assertions) {
  return synchronize({Call::lock, rank, assertions, kind}, [&](auto&) {
    return passive_.lock(kind, rank, assertions, hints_.may_defer_locks());
  });
}

Result<bool> Window::lock_if_free(LockKind kind, int rank, Assertions assertions) {
  return attempt({Call::try_lock, rank, assertions, kind}, [&]() -> Result<bool> {
    PLUMB_LET(acquired, passive_.lock_if_free(kind, rank, assertions));
    if (!acquired) PLUMB_TRY(poller_.poll());
    return acquired;
  });
}

// Programs poll by whole epochs too.
Status Window::unlock(int rank) {
  return synchronize({Call::unlock, rank}, [&](auto&) {
    Status outcome = passive_.unlock(rank);
    outcome.keep_first(poller_.poll());
    return outcome;
  });
}

Status Window::lock_all(Assertions assertions) {
  return synchronize({.call = Call::lock_all, .assertions = assertions},
                     [&](auto&) { return passive_.lock_all(assertions); });
}

Status Window::unlock_all() {
  return synchronize({Call::unlock_all}, [&](auto&) {
    Status outcome = passive_.unlock_all();
    outcome.keep_first(poller_.poll());
    return outcome;
  });
}

Status Window::fence(Assertions assertions) {
  return synchronize({.call = Call::fence, .assertions = assertions}, [&](auto&) {
    // The other ranks are in the fence, whatever becomes of the lock.
    Status outcome = take_deferred_lock();
    outcome.keep_first(active_.fence(assertions));
    return outcome;
  });
}

Status Window::post(std::span<const int> origins, Assertions assertions) {
  return synchronize({.call = Call::post, .assertions = assertions, .group = origins},
                     [&](auto&) { return active_.post(origins, assertions); });
}

Status Window::start(std::span<const int> targets, Assertions assertions) {
  return synchronize({.call = Call::start, .assertions = assertions, .group = targets},
                     [&](auto&) { return active_.start(targets, assertions); });
}

Status Window::complete() {
  return synchronize({Call::complete}, [&](auto&) {
    Status outcome = take_deferred_lock();
    outcome.keep_first(active_.complete(flavor_ == Flavor::dynamic));
    return outcome;
  });
}

Status Window::wait_exposure() {
  return synchronize({Call::wait}, [&](auto&) { return active_.wait(); });
}

Result<bool> Window::test_exposure() {
  return attempt({Call::test}, [&] { return active_.test(); });
}

Result<std::size_t> Window::wait_for_signals(std::span<const int> counters,
                                             std::span<const std::int64_t> counts) {
  std::size_t which = 0;
  PLUMB_TRY(synchronize({.call = Call::signal_wait, .counters = counters, .counts = counts},
                        [&](Synchronization& call) -> Status {
                          PLUMB_LET(arrival, signals_.wait(counters, counts));
                          which = call.which = arrival.which;
                          call.count = arrival.count;
                          return {};
                        }));
  return which;
}

Result<std::int64_t> Window::signal_count(int counter) {
  std::int64_t count = 0;
  PLUMB_TRY(synchronize({.call = Call::signal_count, .counters = {&counter, 1}},
                        [&](Synchronization& call) -> Status {
                          PLUMB_LET(seen, signals_.count(counter));
                          count = call.count = seen;
                          return {};
                        }));
  return count;
}

Status Window::attach(void* base, std::uint64_t bytes) {
  if (flavor_ != Flavor::dynamic) return not_dynamic("attach");
  if (base == nullptr && bytes != 0) {
    return fail(Code::base, "cannot attach {} bytes at NULL", bytes);
  }
  if (bytes != 0) PLUMB_TRY(hints_.check_asserted_alignment(base));
  const ConstBytes memory(static_cast<const std::byte*>(base), bytes);
  return synchronize({.call = Call::attach, .memory = memory}, [&](auto&) -> Status {
    PLUMB_LET(overlaps,
              local_->attach(base, bytes, leniency_.would_tolerate(Violation::overlapping_attach)));
    if (overlaps) note(Violation::overlapping_attach);
    return {};
  });
}

Status Window::detach(const void* base) {
  if (flavor_ != Flavor::dynamic) return not_dynamic("detach");
  const ConstBytes memory(static_cast<const std::byte*>(base), 0);
  return synchronize({.call = Call::detach, .memory = memory},
                     [&](auto&) { return local_->detach(base); });
}

Segment Window::own_segment() const {
  const Target& own = *targets_.find(rank());
  return {own.mapped, own.extent.bytes};
}

Result<Segment> Window::shared_segment(int rank) const {
  if (flavor_ == Flavor::dynamic) {
    return fail(Code::flavor, "a dynamic window has no segments to query");
  }
  PLUMB_TRY(targets_.check(rank));
  const Target* target = targets_.find(rank);
  if (target == nullptr || target->mapped == nullptr) return Segment();
  if (observer_ != nullptr && rank != this->rank()) observer_->saw_peer_memory_exposed();
  return Segment{target->mapped, target->extent.bytes};
}

Result<std::uint64_t> Window::displacement_unit(int rank) {
  if (const std::optional<std::uint64_t> unit = targets_.common().unit) return *unit;
  const Target& target = targets_[rank];
  if (target.control == nullptr && !target.is_met()) {
    if (const Status met = meet(rank); !met.ok()) return end_in_failure(rank, met);
  }
  return target.extent.unit;
}

void Window::rename(std::string name) {
  Hints renamed = hints();
  renamed.name = std::move(name);
  hints_.set(std::move(renamed));
}

Status Window::set_hints(const InfoEntries& info, const Status& refusal) {
  Result<Hints> updated = refusal.ok() ? update_hints(hints(), info) : refusal;
  PLUMB_TRY(team_.agree(updated.status()));
  hints_.set(std::move(*updated));
  return {};
}

}  // namespace plumb::core
