#include "diagnosis/profile/profiler.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>

#include "base/program_call.hpp"
#include "base/settings.hpp"
#include "diagnosis/profile/ledger.hpp"

namespace plumb::core {
namespace {

// Of the calls at a site whose calls are brief, one is timed and then so many are not. The sum is a
// prime, so that the timed ones do not keep step with a loop.
constexpr std::uint64_t kUntimedCalls = 30;
constexpr std::uint64_t kAlwaysTimedBytes = 4 * kKiB;

// The call that a thread is in.
struct CallStart {
  PlaceId place = kUnknownPlace;
  bool is_timed = false;
  Clock::time_point time;
  std::int64_t waited_ns = 0;
  std::uint64_t messaged = 0;  // Operations of its kind that the target's messenger has carried.
  std::int32_t thread = 0;     // Known after the thread's first traced call.
};
[[gnu::tls_model("initial-exec")]] constinit thread_local CallStart call_start{};

// Says which calls go untimed. It needs no lock, since an entry that threads mix up only changes
// which calls are timed.
class TimingSchedule {
 public:
  static std::uint64_t site_of(PlaceId place, Synchronization::Call call) {
    return std::uint64_t{place} * kKinds + static_cast<std::uint64_t>(call);
  }
  static std::uint64_t site_of(PlaceId place, Verb verb) {
    return std::uint64_t{place} * kKinds + kKinds - 1 - static_cast<std::uint64_t>(verb);
  }

  bool is_due(std::uint64_t site) {
    const std::uint64_t entry = entry_of(site).load(std::memory_order_relaxed);
    if (entry / kCountLimit != site || entry % kCountLimit == 0) return true;
    entry_of(site).store(entry - 1, std::memory_order_relaxed);
    return false;
  }
  void pause(std::uint64_t site) {
    entry_of(site).store(site * kCountLimit + kUntimedCalls, std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint64_t kKinds = 61;
  static constexpr std::uint64_t kCountLimit = 256;

  std::atomic<std::uint64_t>& entry_of(std::uint64_t site) {
    return entries_[site % entries_.size()];
  }

  std::array<std::atomic<std::uint64_t>, 16> entries_{};  // A site, and its untimed calls to come.
};

class Profiler final : public Observer {
 public:
  explicit Profiler(const Team& team)
      : roster_(team.roster().shared_from_this()),
        traces_(!settings()->profile_trace.empty()),
        draws_(!settings()->profile_picture.empty()) {
    window_.made_at = current_place();
    begin(window_.made_at, true);
  }
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler() override {
    try {
      Ledger::of_process().close(window_);
    } catch (const std::bad_alloc&) {
      // The program matters more than this window's figures.
    }
  }

  Status opened(const ObservedWindow& window) override {
    const MeasuredCall measured = measure();
    window_.door = window.door;
    window_.is_first_rank = roster_->rank() == 0;
    window_.hints = window.hints;
    Ledger::of_process().open(window_, roster_->process(roster_->rank()));
    if (window.flavor == Flavor::created)
      window_.recording.add_memory(window.memory, measured.place);
    window_.recording.add(measured, {.call = Synchronization::Call::attach});
    if (traces_) trace(measured, Synchronization::kNoRank, 0);
    return {};
  }

  void begins(const ObservedOperation& call) override {
    const PlaceId place = current_place();
    call_start.messaged = messaged_so_far(call);
    begin(place, call.access.bytes >= kAlwaysTimedBytes ||
                     schedule_.is_due(TimingSchedule::site_of(place, call.access.verb)));
  }

  void begins(const Synchronization& call) override {
    if (call.call == Synchronization::Call::free) Ledger::of_process().settle_title(window_);
    const PlaceId place = current_place();
    begin(place, schedule_.is_due(TimingSchedule::site_of(place, call.call)));
  }

  void saw(const ObservedOperation& call, const Status& outcome) override {
    if (!outcome.ok()) return;
    MeasuredCall measured = measure();
    measured.route = route_of(call);
    const int rank = call.operation.rank;
    const bool is_neighbour =
        rank != roster_->rank() && (call.is_mapped || roster_->domain().place_of(rank));
    if (window_.recording.add(measured, call, is_neighbour) && may_pause_timing()) {
      schedule_.pause(TimingSchedule::site_of(measured.place, call.access.verb));
    }
    if (draws_) window_.recording.add_traffic(roster_->process(rank), call.access.bytes);
    if (traces_) trace(measured, rank, call.access.bytes);
  }

  void saw(const Synchronization& call, const Status& outcome) override {
    if (!outcome.ok()) return;
    MeasuredCall measured = measure();
    measured.has_met_lock_holder |= call.call == Synchronization::Call::try_lock && !call.is_done;
    if (window_.recording.add(measured, call) && may_pause_timing()) {
      schedule_.pause(TimingSchedule::site_of(measured.place, call.call));
    }
    if (call.call == Synchronization::Call::attach) {
      window_.recording.add_memory(call.memory, measured.place);
    }
    if (traces_) trace(measured, call.rank, 0);
  }

  bool has_counted_idle_flush(Synchronization::Call call) override {
    const PlaceId place = current_place();
    return window_.recording.try_add_idle_flush(place, program_call.name, [&] {
      return schedule_.is_due(TimingSchedule::site_of(place, call));
    });
  }

  using Observer::saw;

 private:
  static void begin(PlaceId place, bool is_timed) {
    call_start.place = place;
    call_start.is_timed = is_timed;
    call_start.waited_ns = program_call.waited_ns;
    if (is_timed) call_start.time = Clock::now();
  }

  static MeasuredCall measure() {
    MeasuredCall measured;
    if (call_start.is_timed) {
      measured.duration_ns = std::chrono::nanoseconds(Clock::now() - call_start.time).count();
    }
    measured.place = call_start.place;
    if (program_call.name != nullptr) measured.name = program_call.name;
    measured.waiting_ns = program_call.waited_ns - call_start.waited_ns;
    measured.has_met_lock_holder = std::exchange(program_call.has_met_lock_holder, false);
    return measured;
  }

  bool may_pause_timing() const { return call_start.is_timed && !traces_; }

  // A route chooses between a copy and a message for each operation, and tells only the counters.
  // A fabric may be both copier and messenger; its name then says enough.
  std::uint64_t messaged_so_far(const ObservedOperation& call) const {
    const std::optional<TransportId> messenger = roster_->links(call.operation.rank).messenger();
    return messenger ? Counters::mine().counted(counted_as(call.access.verb), *messenger) : 0;
  }

  RouteTaken route_of(const ObservedOperation& call) const {
    const int rank = call.operation.rank;
    if (rank == roster_->rank()) return {TransportId::self};
    if (call.is_mapped) return {TransportId::shm};
    const Links links = roster_->links(rank);
    const std::optional<TransportId> copier = links.copier();
    if (copier && messaged_so_far(call) == call_start.messaged) return {*copier};
    return {links.messenger().value_or(TransportId::self), links.messenger() != copier};
  }

  void trace(const MeasuredCall& measured, int target, std::uint64_t bytes) const {
    using std::chrono::nanoseconds;
    static const nanoseconds to_wall_clock =
        std::chrono::system_clock::now().time_since_epoch() - Clock::now().time_since_epoch();
    if (call_start.thread == 0)
      call_start.thread = static_cast<std::int32_t>(::syscall(SYS_gettid));
    const nanoseconds start = call_start.time.time_since_epoch() + to_wall_clock;
    Ledger::of_process().trace({measured,
                                {start.count(), measured.duration_ns.value_or(0),
                                 measured.waiting_ns, bytes, target, call_start.thread},
                                window_.title});
  }

  std::shared_ptr<const Roster> roster_;
  bool traces_;
  bool draws_;
  TimingSchedule schedule_;
  ProfiledWindow window_;
};

}  // namespace

std::unique_ptr<Observer> make_profiler(const Team& team) {
  return std::make_unique<Profiler>(team);
}

}  // namespace plumb::core
