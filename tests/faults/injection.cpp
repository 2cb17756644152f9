#include "tests/faults/injection.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/uio.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>

namespace plumb::test {
namespace {

std::atomic<std::int64_t> acquisitions_left = 0;
std::atomic<const char*> failed_call = nullptr;
std::atomic<bool> disturbing = false;
std::atomic<std::int64_t> disturbances = 0;
std::atomic<bool> pausing = false;  // Publishes the next two.
std::size_t bytes_until_pause = 0;
std::function<void()> sending_pause;

bool is_to_fail(const char* call, int error) {
  if (--acquisitions_left != 0) return false;
  failed_call = call;
  errno = error;
  return true;
}

// Calls `transfer` with the most that it may move.
template <class Transfer>
ssize_t disturbed(std::size_t bytes, Transfer transfer) {
  constexpr std::array<std::size_t, 7> kLimits{1, 0, 31, 7, 5000, 33, 70'001};
  const std::size_t limit = kLimits[disturbances++ % kLimits.size()];
  if (limit > 0) return transfer(std::min(bytes, limit));
  errno = EINTR;
  return -1;
}

}  // namespace

void fail_acquisition(std::int64_t nth) { acquisitions_left = nth; }
const char* failed_acquisition() { return failed_call; }
void disturb_transfers() { disturbing = true; }
std::int64_t disturbed_transfers() { return disturbances; }

void pause_sending_after(std::size_t bytes, std::function<void()> pause) {
  bytes_until_pause = bytes;
  sending_pause = std::move(pause);
  pausing = true;
}

// Declares the two symbols that --wrap=NAME joins, as real_NAME and wrap_NAME, and opens the
// latter.
#define PLUMB_WRAP(result, name, parameters)          \
  result real_##name parameters asm("__real_" #name); \
  result wrap_##name parameters asm("__wrap_" #name); \
  result wrap_##name parameters

#define PLUMB_WRAP_ACQUISITION(name, error, parameters, arguments) \
  PLUMB_WRAP(int, name, parameters) {                              \
    return is_to_fail(#name, error) ? -1 : real_##name arguments;  \
  }

PLUMB_WRAP_ACQUISITION(accept4, EMFILE, (int a, sockaddr* b, socklen_t* c, int d), (a, b, c, d))
PLUMB_WRAP_ACQUISITION(epoll_create1, EMFILE, (int a), (a))
PLUMB_WRAP_ACQUISITION(eventfd, EMFILE, (unsigned a, int b), (a, b))
PLUMB_WRAP_ACQUISITION(ftruncate, ENOMEM, (int a, off_t b), (a, b))
PLUMB_WRAP_ACQUISITION(memfd_create, EMFILE, (const char* a, unsigned b), (a, b))
// plumb creates no file, so there is no third argument.
PLUMB_WRAP_ACQUISITION(open, EMFILE, (const char* a, int b, ...), (a, b))
PLUMB_WRAP_ACQUISITION(pipe2, EMFILE, (int* a, int b), (a, b))
PLUMB_WRAP_ACQUISITION(socket, EMFILE, (int a, int b, int c), (a, b, c))
PLUMB_WRAP_ACQUISITION(timerfd_create, EMFILE, (int a, int b), (a, b))

PLUMB_WRAP(int, epoll_ctl, (int set, int operation, int fd, epoll_event* event)) {
  if (operation == EPOLL_CTL_ADD && is_to_fail("epoll_ctl", ENOSPC)) return -1;
  return real_epoll_ctl(set, operation, fd, event);
}

PLUMB_WRAP(void*, mmap, (void* at, size_t bytes, int access, int flags, int fd, off_t offset)) {
  return is_to_fail("mmap", ENOMEM) ? MAP_FAILED : real_mmap(at, bytes, access, flags, fd, offset);
}

PLUMB_WRAP(ssize_t, send, (int fd, const void* data, size_t bytes, int flags)) {
  if (pausing) {
    const ssize_t sent = real_send(fd, data, std::min(bytes, bytes_until_pause), flags);
    bytes_until_pause -= std::max<ssize_t>(sent, 0);
    if (bytes_until_pause == 0 && pausing.exchange(false)) sending_pause();
    return sent;
  }
  if (!disturbing) return real_send(fd, data, bytes, flags);
  return disturbed(bytes, [&](size_t most) { return real_send(fd, data, most, flags); });
}

PLUMB_WRAP(ssize_t, recv, (int fd, void* data, size_t bytes, int flags)) {
  if (!disturbing) return real_recv(fd, data, bytes, flags);
  return disturbed(bytes, [&](size_t most) { return real_recv(fd, data, most, flags); });
}

PLUMB_WRAP(ssize_t, sendmsg, (int fd, const msghdr* message, int flags)) {
  if (!(disturbing || pausing) || message->msg_iovlen == 0) return real_sendmsg(fd, message, flags);
  return wrap_send(fd, message->msg_iov->iov_base, message->msg_iov->iov_len, flags);
}

PLUMB_WRAP(ssize_t, readv, (int fd, const iovec* vectors, int count)) {
  if (!disturbing) return real_readv(fd, vectors, count);
  return wrap_recv(fd, vectors->iov_base, vectors->iov_len, 0);
}

}  // namespace plumb::test
