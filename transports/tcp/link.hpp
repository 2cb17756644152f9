#pragma once

#include "transports/tcp/socket.hpp"
#include "transports/transport.hpp"

namespace plumb::core::tcp {

// A connection that has passed the handshake.
class SocketLink {
 public:
  SocketLink(SocketPoller& poller, Socket socket, ProcessId peer,
             std::chrono::milliseconds timeout);

  ProcessId peer() const { return peer_; }

  // Takes nothing once the connection has failed: read() reports that, after the peer's data.
  std::size_t write(std::span<const ConstBytes> pieces);
  // The poller has reported the room that a short write asked for.
  void has_room();

  // Hands a bounded amount of data to `receiver`. Returns whether there was any, or why there will
  // be no more.
  Result<bool> read(Receiver& receiver, Bytes scratch);

  // Called at every alarm. Fails if the link is cut while it has data under way: keep-alive sees
  // only idle links, and TCP_USER_TIMEOUT would also condemn a peer that is merely stopped.
  Status check(Clock::time_point now);

  void stop_sending();
  // After stop_sending(): whether the peer's host has all the data. A reset cannot undo that.
  bool delivered() const { return socket_.unacknowledged() <= 1; }

 private:
  Clock::duration check_period() const { return Clock::duration(timeout_) / 8; }

  SocketPoller& poller_;
  Socket socket_;
  ProcessId peer_;
  std::chrono::milliseconds timeout_;
  bool can_be_cut_;
  bool sending_ = true;
  bool awaits_room_ = false;
  int write_error_ = 0;
  std::optional<Clock::time_point> next_check_;  // Set while data may be under way.
  bool suspect_ = false;
};

}  // namespace plumb::core::tcp
