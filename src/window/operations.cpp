// The general path of an operation: every check, then the choice of a route.

#include "window/access.hpp"
#include "window/direct.hpp"
#include "window/window_state.hpp"

namespace plumb::core {

Status Window::enter_epoch(int rank, bool needs_passive) {
  PLUMB_TRY(check_rank(rank));
  if (needs_passive && !is_passive()) {
    return fail(Code::sync, "an operation with a request needs a lock or lock_all epoch");
  }
  if (epoch() >= Epoch::fence || targets_[rank].open.load(std::memory_order_relaxed)) return {};
  if (epoch() == Epoch::after_fence) return {};
  return fail(
      Code::sync,
      "no epoch is open on rank {}; call fence, lock, lock_all or start before the operation",
      rank);
}

// Settles where the target's data lies, and checks that. A dynamic window's range comes later.
Status Window::place_target(const Operation& operation, Access& access,
                            Alignment& alignment) const {
  const Target& target = targets_[operation.rank];
  const Footprint& reach = access.target.footprint;
  std::int64_t first = 0;
  std::int64_t end = 0;
  if (__builtin_mul_overflow(operation.displacement, target.unit, &access.offset) ||
      __builtin_add_overflow(access.offset, reach.first, &first) ||
      __builtin_add_overflow(access.offset, reach.end, &end)) {
    return fail(Code::range, "displacement {} on rank {} overflows with the unit {}",
                operation.displacement, operation.rank, target.unit);
  }
  const ElementInfo& element = info_of(access.element);
  const std::uint64_t span = end - first - (element.size - element.data_end);
  if (flavor_ != Flavor::dynamic && (first < 0 || first + span > target.bytes)) {
    return out_of_range(operation.rank, first, span, target.bytes);
  }

  alignment = std::min(reach.spacing, Alignment::found_in(target.address + first));
  access.misaligned_target = alignment < element.alignment;
  if (access.misaligned_target && !state_->may_bounce.load(std::memory_order_relaxed)) {
    return misaligned_target(operation.rank, operation.displacement, access.element, alignment);
  }
  return {};
}

Status Window::issue(const Operation& operation, Ticket* ticket) {
  const int rank = operation.rank;
  if (ticket != nullptr) *ticket = {};
  Access access;
  PLUMB_TRY(enter_epoch(rank, ticket != nullptr));
  PLUMB_TRY(prepare_access(operation, access));
  if (access.bytes == 0) return {};
  Alignment alignment;
  if (const Status placed = place_target(operation, access, alignment); !placed.ok()) {
    if (state_->audited && access.misaligned_target) {
      audit_access(operation, access, alignment, false);
    }
    return placed;
  }

  const Target& target = targets_[rank];
  Route route{target.mapped, target.mapped != nullptr, target.copyable};
  if (flavor_ == Flavor::dynamic) PLUMB_TRY(route_to_regions(rank, access, route));
  // A fence opens an epoch only if an operation follows it.
  if (epoch() == Epoch::after_fence) epoch_.store(Epoch::fence, std::memory_order_relaxed);

  bool bounced = access.misaligned_target || (access.is_atomic() && has_misaligned_operand(access));
  if (route.direct) {
    PLUMB_TRY(run_directly(rank, access, route.base));
  } else {
    PLUMB_TRY(run_remotely(rank, access, route.copyable, bounced));
    if (route.must_complete) PLUMB_TRY(finish({&rank, 1}, Depth::remote));
    if (ticket != nullptr) *ticket = ticket_for(rank, access.fetches());
  }
  if (bounced) Counters::mine().count(Event::bounced);
  if (state_->audited) audit_access(operation, access, alignment, bounced);
  return {};
}

Status Window::run_directly(int rank, const Access& access, std::byte* base) {
  const Target& target = targets_[rank];
  Counters::mine().count(counted_as(access.verb), target.mapper);
  if (!access.is_atomic()) {
    copy_directly(access, base);
    return {};
  }
  Updater updater({base, &target.control->stripes, pid_}, access.element,
                  access.verb == Verb::compare_and_swap ? Op::no_op : access.op);
  if (update_directly(access, updater)) return {};
  const std::vector<int>& neighbours = state_->mapped_ranks;
  const auto dead = std::find_if(neighbours.begin(), neighbours.end(), [&](int neighbour) {
    return targets_[neighbour].control->pid == updater.dead_owner();
  });
  return fail(Code::peer_failed, "rank {} is lost: it died while it updated the window of rank {}",
              dead != neighbours.end() ? *dead : -1, rank);
}

bool Window::try_accumulate_many(int rank, std::int64_t displacement, const void* source,
                                 void* result, std::uint64_t count, Element element, Op op) {
  const ElementInfo& info = info_of(element);
  std::uint64_t bytes = 0;
  if (count == 0 || !supports(element, op) || source == result ||
      __builtin_mul_overflow(count, info.size, &bytes)) {
    return false;
  }
  const Place place = locate(rank, displacement, bytes);
  // An update that spans granules can fail half way, which only the general path can report.
  if (place.memory == nullptr || !Stripes::in_one_granule(place.offset, bytes) ||
      !info.alignment.divides(address_of(place.memory) | address_of(source) | address_of(result))) {
    return false;
  }
  Counters* const counters = Counters::mine_if_made();
  Stripe& stripe = place.target->control->stripes.at(place.offset);
  if (counters == nullptr || !stripe.try_lock(pid_)) return false;
  if (result != nullptr) copy_elements(result, place.memory, bytes, element);
  if (op != Op::no_op) reduce_kernel(element, op)(place.memory, 0, source, 0, count, 1);
  stripe.unlock();
  counters->count(Counted::atomic, place.target->mapper);
  return true;
}

}  // namespace plumb::core
