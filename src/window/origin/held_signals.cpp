#include "window/origin/held_signals.hpp"

#include <algorithm>

namespace plumb::core {

void HeldSignals::hold(const Signal& signal) {
  if (std::find(holding_.begin(), holding_.end(), this) == holding_.end()) holding_.push_back(this);
  const std::uint32_t number = std::max<std::uint32_t>(newest_ + 1, 1);
  held_.push_back({number, batches_.newest(), signal});
  newest_ = number;
}

bool HeldSignals::holds(std::int64_t counter) const {
  return std::any_of(held_.begin(), held_.end(),
                     [counter](const Held& held) { return held.signal.counter == counter; });
}

// After a failed copy no signal is sent, and the flush reports that failure.
bool HeldSignals::advance() {
  forget_arrived();
  bool sent = false;
  for (; !held_.empty(); held_.pop_front(), sent = true) {
    const Held& next = held_.front();
    const Result<bool> settled = batches_.has_settled(next.batch);
    if (!settled.ok()) cancel();
    if (!settled.ok() || !*settled) break;
    sent_.push_back({next.number, session_.submit(Access{.signal = next.signal}, context_)});
  }
  if (sent) session_.request_answer(sent_.back().operation);
  return sent;
}

void HeldSignals::forget_arrived() {
  while (!sent_.empty() && session_.is_complete(sent_.front().operation)) sent_.pop_front();
}

bool HeldSignals::have_arrived(std::uint32_t number) {
  forget_arrived();
  if (number == 0 || (sent_.empty() && held_.empty())) return true;
  const std::uint32_t oldest = !sent_.empty() ? sent_.front().number : held_.front().number;
  return static_cast<std::int32_t>(oldest - number) > 0;
}

}  // namespace plumb::core
