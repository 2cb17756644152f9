#include "window/origin/completion.hpp"

namespace plumb::core {
namespace {

// A ticket's number: the operation's number in its session, then these two bits.
constexpr std::uint64_t kTicketPending = 1;
constexpr std::uint64_t kTicketFetches = 2;
constexpr int kTicketBits = 2;

bool is_of_fetch(Ticket ticket) { return (ticket.number & kTicketFetches) != 0; }

Mark mark_of(Ticket ticket) {
  const std::uint64_t number = ticket.number >> kTicketBits;
  return {.sent = number, .answered = is_of_fetch(ticket) ? number : 0, .batch = ticket.batch};
}

Status check_ticket(const Route* route, Ticket ticket) {
  if (route != nullptr && route->ever_had(mark_of(ticket))) return {};
  return fail(Code::argument, "the request is not one of this window's");
}

}  // namespace

void Completion::add(Route& route) {
  routes_.push_back(&route);
  route.busy_index_ = static_cast<std::int32_t>(routes_.size()) - 1;
  update_busy();
}

void Completion::retire_if_idle(Route& route) {
  if (route.busy_index_ < 0 || !route.try_retire()) return;
  routes_.back()->busy_index_ = route.busy_index_;
  routes_[std::exchange(route.busy_index_, -1)] = routes_.back();
  routes_.pop_back();
  update_busy();
}

// Release: publishes the results to the acquires in is_idle() and has_work().
void Completion::update_busy() {
  const bool has_work = pins_ > 0 || !routes_.empty();
  has_work_.store(has_work, std::memory_order_release);
  busy_.store(has_work || is_observed_, std::memory_order_release);
}

void Completion::keep_observed() {
  is_observed_ = true;
  update_busy();
}

void Completion::pin() {
  ++pins_;
  update_busy();
}

void Completion::unpin() {
  --pins_;
  update_busy();
}

Status Completion::wait_for(Route& route, const Mark& mark, EngineLock& lock, WaitGoal* goal) {
  Status failure;
  PLUMB_TRY(team_.wait_for(route.rank(), goal).until(lock, [&] {
    const Result<bool> reached = route.has_reached(mark);
    if (!reached.ok()) failure = reached.status();
    return !reached.ok() || *reached;
  }));
  return failure;
}

Status Completion::finish(Route* route, Depth depth, EngineLock& lock) {
  if (!is_busy(route)) return {};
  const Mark mark = route->mark(depth);
  route->request_completion(mark, lock);
  PLUMB_TRY(wait_for(*route, mark, lock));
  Status refusal = route->take_refusal();
  retire_if_idle(*route);
  return refusal;
}

Status Completion::finish_all(Depth depth, EngineLock& lock) {
  if (routes_.size() == 1) return finish(routes_.front(), depth, lock);
  std::vector<std::pair<Route*, Mark>> marks;
  marks.reserve(routes_.size());
  for (Route* route : routes_) marks.emplace_back(route, route->mark(depth));
  for (const auto& [route, mark] : marks) route->request_completion(mark, lock);
  Status failure;
  Status refusal;
  KnownGoal answers_of_all([&marks] {
    std::vector<int> late;
    for (const auto& [route, mark] : marks) {
      const Result<bool> reached = route->has_reached(mark);
      if (!reached.ok() || !*reached) late.push_back(route->rank());
    }
    return ranks_text(late) + " to answer";
  });
  for (const auto& [route, mark] : marks) {
    failure.keep_first(wait_for(*route, mark, lock, &answers_of_all));
    refusal.keep_first(route->take_refusal());
    retire_if_idle(*route);
  }
  return failure.ok() ? refusal : failure;
}

Status Completion::make_way(Route& route, EngineLock& lock) {
  PLUMB_LET(reached, route.has_reached(route.mark(Depth::local)));
  return reached ? Status() : finish(&route, Depth::local, lock);
}

void Completion::prepare_way(Route& route, const EngineLock& lock) {
  const Mark mark = route.mark(Depth::local);
  const Result<bool> reached = route.has_reached(mark);
  if (reached.ok() && !*reached) route.request_completion(mark, lock);
}

bool Completion::has_arrived(Route* route) {
  if (!is_busy(route)) return true;
  const Result<bool> reached = route->has_reached(route->mark(Depth::remote));
  return reached.ok() && *reached;
}

bool Completion::hand_off(Route& route) {
  const bool under_way = route.hand_off();
  retire_if_idle(route);
  return under_way;
}

Ticket Completion::ticket_for(Route& route, bool fetches) {
  const Mark all = route.mark(Depth::local);
  const std::uint64_t number = fetches ? all.answered : all.sent;
  const Ticket ticket{route.rank(), all.batch,
                      number << kTicketBits | (fetches ? kTicketFetches : 0) | kTicketPending};
  // Asking about a batch would seal it, and so cost each request a round trip of its own.
  if (ticket.batch != 0) return ticket;
  const Result<bool> reached = route.has_reached(mark_of(ticket));
  return reached.ok() && *reached ? Ticket() : ticket;
}

Result<bool> Completion::test(Route* route, Ticket ticket, const EngineLock& lock) {
  PLUMB_TRY(check_ticket(route, ticket));
  team_.progress().poll(lock);
  PLUMB_LET(reached, route->has_reached(mark_of(ticket)));
  if (!reached) PLUMB_TRY(probe_timer_.require(team_.failures(), ticket.rank, lock));
  if (reached && is_of_fetch(ticket)) PLUMB_TRY(route->take_refusal());
  return reached;
}

Status Completion::wait(Route* route, Ticket ticket, EngineLock& lock) {
  PLUMB_TRY(check_ticket(route, ticket));
  PLUMB_TRY(wait_for(*route, mark_of(ticket), lock));
  return is_of_fetch(ticket) ? route->take_refusal() : Status();
}

void Completion::abandon(const Status& why, EngineLock& lock) {
  // A copy, since the list may change while a route waits.
  for (Route* route : std::vector(routes_)) route->abandon(why, lock);
}

}  // namespace plumb::core
