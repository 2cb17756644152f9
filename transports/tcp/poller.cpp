#include "transports/tcp/poller.hpp"

#include <sys/timerfd.h>

#include <algorithm>

namespace plumb::core::tcp {

Result<SocketPoller> SocketPoller::create() {
  PLUMB_LET(epoll, PrivateDescriptor::from(::epoll_create1(EPOLL_CLOEXEC), "epoll_create1"));
  PLUMB_LET(timer,
            PrivateDescriptor::from(::timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC),
                                    "timerfd_create"));
  SocketPoller poller;
  poller.epoll_ = std::move(epoll);
  poller.timer_ = std::move(timer);
  PLUMB_TRY(poller.add(poller.timer_.get(), Role::alarm));
  return poller;
}

int SocketPoller::control(int operation, int fd, Role role, bool await_room) const {
  epoll_event event{};
  event.events = await_room ? EPOLLIN | EPOLLOUT : EPOLLIN;
  event.data.u64 = static_cast<std::uint64_t>(role) << 32 | static_cast<std::uint32_t>(fd);
  return ::epoll_ctl(epoll_.get(), operation, fd, &event);
}

Status SocketPoller::add(int fd, Role role, bool await_room) const {
  return control(EPOLL_CTL_ADD, fd, role, await_room) == 0 ? Status() : system_failure("epoll_ctl");
}

// Neither of these allocates, so neither can fail for a descriptor that was added.
void SocketPoller::change(int fd, Role role, bool await_room) const {
  control(EPOLL_CTL_MOD, fd, role, await_room);
}
void SocketPoller::remove(int fd) const { control(EPOLL_CTL_DEL, fd, Role{}, false); }

std::span<const SocketPoller::Readiness> SocketPoller::ready() {
  std::array<epoll_event, kBatch> found;
  const auto count =
      static_cast<std::size_t>(std::max(0, ::epoll_wait(epoll_.get(), found.data(), kBatch, 0)));
  for (std::size_t i = 0; i < count; ++i) {
    const std::uint64_t tag = found[i].data.u64;
    events_[i] = {.role = static_cast<Role>(tag >> 32),
                  .fd = static_cast<int>(static_cast<std::uint32_t>(tag)),
                  .readable = (found[i].events & (EPOLLIN | EPOLLHUP | EPOLLERR)) != 0,
                  .writable = (found[i].events & EPOLLOUT) != 0};
    if (events_[i].role == Role::alarm) {
      alarm_.reset();
      set_timer({});
    }
  }
  return {events_.data(), count};
}

void SocketPoller::alarm_by(Clock::time_point when) {
  if (alarm_ && *alarm_ <= when) return;
  alarm_ = when;
  set_timer(std::max(when - Clock::now(), Clock::duration(1)));
}

// A delay of zero stops the timer. Either way its descriptor ceases to be readable.
void SocketPoller::set_timer(Clock::duration delay) const {
  const auto seconds = std::chrono::floor<std::chrono::seconds>(delay);
  itimerspec setting{};
  setting.it_value.tv_sec = seconds.count();
  setting.it_value.tv_nsec = std::chrono::nanoseconds(delay - seconds).count();
  ::timerfd_settime(timer_.get(), 0, &setting, nullptr);
}

}  // namespace plumb::core::tcp
