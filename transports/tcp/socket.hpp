#pragma once

#include <chrono>
#include <span>

#include "base/bytes.hpp"
#include "transports/tcp/ip_address.hpp"
#include "transports/tcp/poller.hpp"

namespace plumb::core::tcp {

// What a read or a write did. With no bytes, it either would have blocked or met the end.
struct Moved {
  std::size_t bytes = 0;
  bool ended = false;
  int error = 0;  // Why it ended; 0 for an orderly close.
};

// A non-blocking socket that belongs to a poller for all its life.
class Socket {
 public:
  Socket(Socket&&) = default;
  Socket& operator=(Socket other) noexcept {
    std::swap(poller_, other.poller_);
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Socket();

  static Result<Socket> open(const SocketPoller& poller, Role role, const IpAddress& family_of);
  // Takes what the system call `call` returned.
  static Result<Socket> adopt(const SocketPoller& poller, Role role, int returned,
                              std::string_view call);

  int fd() const { return fd_.get(); }
  void watch(Role role, bool await_room = false) const { poller_->change(fd(), role, await_room); }

  // Returns the port, which the kernel chooses.
  Result<std::uint16_t> listen(const IpAddress& address) const;
  // Returns 0 or an errno. A later failure shows in send(), which takes nothing until it is known.
  int start_connect(const IpEndpoint& endpoint) const;

  Moved send(std::span<const ConstBytes> pieces) const;
  Moved send(ConstBytes bytes) const { return send({&bytes, 1}); }
  // Fills `first`, then `second`.
  Moved receive(Bytes first, Bytes second = {}) const;
  void stop_sending() const;

  bool is_loopback() const;
  // Has the kernel end an idle connection within `timeout` of losing touch with the other host.
  void keep_alive(std::chrono::milliseconds timeout) const;
  // What the other host has yet to acknowledge. The end of the stream counts as one byte.
  std::size_t unacknowledged() const;
  // For how long the other host has ignored repeated packets; zero if it has not. The host of a
  // stopped process still answers, even when it has no room for more data.
  std::chrono::milliseconds ignored_for() const;

 private:
  Socket(const SocketPoller& poller, PrivateDescriptor fd) : poller_(&poller), fd_(std::move(fd)) {}
  void set_option(int level, int option, int value) const;

  const SocketPoller* poller_;
  PrivateDescriptor fd_;
};

}  // namespace plumb::core::tcp
