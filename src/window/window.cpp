#include <sched.h>
#include <unistd.h>

#include "window/window_state.hpp"

namespace plumb::core {
namespace {

constexpr int kCallsPerDuties = 512;

}  // namespace

Status check_asserted_alignment(const Hints& hints, const void* base) {
  if (hints.asserted_alignment.holds_for(base)) return {};
  return fail(Code::alignment,
              "plumb_assert_alignment promises {}, but the memory at {} is aligned to {} only; "
              "allocate it aligned, or drop the promise",
              hints.asserted_alignment.bytes(), base,
              Alignment::found_in(address_of(base)).bytes());
}

Window::Window(Runtime& runtime, Team team, Flavor flavor)
    : targets_(team.size()),
      size_(team.size()),
      pid_(::getpid()),
      context_(team.context()),
      rank_(team.rank()),
      flavor_(flavor),
      state_(std::make_unique<WindowState>(runtime, std::move(team))) {}

Window::~Window() {
  const Lock lock = state_->engine.lock();
  state_->dispatcher.responder().remove(context_);
  std::erase(state_->deferring_windows, this);
  if (state_->uses_messages) state_->progress.add_clients(-1);
  // These call into transports, so they go under the lock.
  state_->exposures.clear();
  for (Target& target : targets_) target.route.reset();
}

Status Window::close() { return state_->team.agree(check_no_epoch("freeing the window", false)); }

Status Window::no_such_rank(int rank) const {
  return fail(Code::rank, "rank {} is not in the window, whose ranks are 0 to {}", rank, size_ - 1);
}

Status Window::check_no_epoch(std::string_view call, bool fence_may_be_open) const {
  const auto refuse = [call](std::string_view open, std::string_view remedy) {
    return fail(Code::sync, "{} while {} is open; call {} first", call, open, remedy);
  };
  if (epoch() == Epoch::lock_all) return refuse("a lock_all epoch", "unlock_all");
  if (is_passive()) return refuse("a lock epoch", "unlock");
  if (epoch() == Epoch::started) return refuse("an access epoch of start", "complete");
  if (epoch() == Epoch::fence && !fence_may_be_open) return refuse("a fence epoch", "fence");
  if (state_->exposed.load(std::memory_order_relaxed)) return refuse("an exposure epoch", "wait");
  return {};
}

// A loop that polls a window never waits, so peers, the host MPI and ranks without a processor get
// their turn here.
void Window::do_duties() {
  calls_until_duties = kCallsPerDuties;
  Progress& progress = state_->progress;
  progress.poll_if_needed();
  progress.drive_host();
  if (progress.crowded()) ::sched_yield();
}

// Another thread of this process may have written the window for a peer. It did so under the
// engine's lock, so taking that orders its writes before the program's reads.
void Window::see_served_updates() {
  if (state_->uses_messages) state_->progress.poll(state_->engine.lock());
}

// The other way round. A peer's next message is ordered after the program's accesses through that
// peer, which is true of the processor but more than C++ or ThreadSanitizer knows.
void Window::publish_own_accesses() {
  if (state_->uses_messages) const Lock lock = state_->engine.lock();
}

void Window::sync() {
  complete_stores();
  see_served_updates();
  attend_to_duties();
}

Segment Window::own_segment() const {
  const Target& own = targets_[rank_];
  return {own.mapped, own.bytes, static_cast<std::int64_t>(own.unit)};
}

Result<Segment> Window::shared_segment(int rank) const {
  if (flavor_ == Flavor::dynamic) {
    return fail(Code::flavor, "a dynamic window has no segments to query");
  }
  PLUMB_TRY(check_rank(rank));
  const Target& target = targets_[rank];
  return Segment{target.mapped, target.mapped != nullptr ? target.bytes : 0,
                 static_cast<std::int64_t>(target.unit)};
}

Hints Window::hints() const {
  const Lock lock = state_->engine.lock();
  return state_->hints;
}

Status Window::set_hints(const InfoEntries& info, const Status& refusal) {
  Result<Hints> updated = refusal.ok() ? update_hints(hints(), info) : refusal;
  PLUMB_TRY(state_->team.agree(updated.status()));
  const Lock lock = state_->engine.lock();
  state_->hints = std::move(*updated);
  state_->may_bounce = state_->hints.misaligned_atomics == MisalignedAtomics::bounce;
  return {};
}

}  // namespace plumb::core
