#include "transports/tcp/link.hpp"

#include <algorithm>
#include <system_error>

namespace plumb::core::tcp {
namespace {

// Below this, the copy from the scratch buffer costs less than the second vector.
constexpr std::size_t kLandingThreshold = 4 * kKiB;
constexpr std::size_t kReadsPerPoll = 16;

Status link_ended(int error) {
  if (error == 0) return fail(Code::peer_failed, "it closed its TCP connection, or has ended");
  if (error == EFAULT) {
    return fail(Code::buffer, "a buffer or window here is not mapped, which broke the TCP stream");
  }
  return fail(Code::peer_failed, "its TCP connection failed ({}); it has ended, or the link is cut",
              std::generic_category().message(error));
}

}  // namespace

SocketLink::SocketLink(SocketPoller& poller, Socket socket, ProcessId peer,
                       std::chrono::milliseconds timeout)
    : poller_(poller),
      socket_(std::move(socket)),
      peer_(peer),
      timeout_(timeout),
      can_be_cut_(!socket_.is_loopback()) {
  socket_.watch(Role::link);
  if (can_be_cut_) {
    socket_.keep_alive(timeout_);
    // The last step of the handshake is under way.
    poller_.alarm_by(next_check_.emplace(Clock::now() + check_period()));
  }
}

std::size_t SocketLink::write(std::span<const ConstBytes> pieces) {
  if (!sending_) return 0;
  const Moved sent = socket_.send(pieces);
  if (sent.ended) {
    write_error_ = sent.error;
    stop_sending();
    return 0;
  }
  if (can_be_cut_ && !next_check_) {
    poller_.alarm_by(next_check_.emplace(Clock::now() + check_period()));
  }
  std::size_t total = 0;
  for (const ConstBytes piece : pieces) total += piece.size();
  if (sent.bytes < total && !std::exchange(awaits_room_, true)) {
    socket_.watch(Role::link, /*await_room=*/true);
  }
  return sent.bytes;
}

void SocketLink::has_room() {
  if (std::exchange(awaits_room_, false)) socket_.watch(Role::link);
}

Result<bool> SocketLink::read(Receiver& receiver, Bytes scratch) {
  for (std::size_t round = 0; round < kReadsPerPoll; ++round) {
    Bytes zone = receiver.landing_zone(peer_);
    if (zone.size() < kLandingThreshold) zone = {};
    const Moved got = zone.empty() ? socket_.receive(scratch) : socket_.receive(zone, scratch);
    // The kernel tells an error to one call only.
    if (got.ended) return link_ended(write_error_ != 0 ? write_error_ : got.error);
    if (got.bytes == 0) return round > 0;

    const std::size_t landed = std::min(got.bytes, zone.size());
    if (landed > 0) receiver.landed(peer_, landed);
    if (got.bytes > landed) receiver.receive(peer_, scratch.first(got.bytes - landed));
    // A short read has emptied the socket: another would only delay the answer.
    if (got.bytes < zone.size() + scratch.size()) break;
  }
  return true;
}

Status SocketLink::check(Clock::time_point now) {
  if (!next_check_) return {};
  if (now >= *next_check_) {
    // Twice in a row, because an answer may be on its way.
    const bool silent = socket_.ignored_for() >= timeout_ * 5 / 8;
    if (std::exchange(suspect_, silent) && silent) return link_ended(ETIMEDOUT);
    if (socket_.unacknowledged() == 0) {
      next_check_.reset();
      return {};
    }
    next_check_ = now + check_period();
  }
  poller_.alarm_by(*next_check_);
  return {};
}

void SocketLink::stop_sending() {
  if (std::exchange(sending_, false)) socket_.stop_sending();
}

}  // namespace plumb::core::tcp
