#pragma once

#include <sys/epoll.h>

#include <array>
#include <cstdint>
#include <optional>
#include <span>

#include "base/futex.hpp"
#include "base/status.hpp"
#include "transports/tcp/private_descriptor.hpp"

namespace plumb::core::tcp {

// Who attends to a descriptor.
enum class Role : std::uint8_t { alarm, listener, guest, attempt, link };

// An epoll set with an alarm in it: one descriptor to sleep on, and no clock to read when polling.
class SocketPoller {
 public:
  // May be stale: handling an earlier event can close the descriptor, or reuse its number.
  struct Readiness {
    Role role;
    int fd;
    bool readable;  // Or ended.
    bool writable;
  };

  static Result<SocketPoller> create();

  int fd() const { return epoll_.get(); }

  Status add(int fd, Role role, bool await_room = false) const;
  void change(int fd, Role role, bool await_room = false) const;
  void remove(int fd) const;

  // Never waits. The events are valid until the next call.
  std::span<const Readiness> ready();

  // Asks for an event of Role::alarm at `when` or earlier. That event cancels all requests.
  void alarm_by(Clock::time_point when);

 private:
  static constexpr std::size_t kBatch = 32;

  int control(int operation, int fd, Role role, bool await_room) const;
  void set_timer(Clock::duration delay) const;

  PrivateDescriptor epoll_;
  PrivateDescriptor timer_;
  std::optional<Clock::time_point> alarm_;
  std::array<Readiness, kBatch> events_{};
};

}  // namespace plumb::core::tcp
