#include "transports/tcp/socket.hpp"

#include <linux/sockios.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/uio.h>

#include <algorithm>

namespace plumb::core::tcp {
namespace {

constexpr std::size_t kSendVectors = 64;

Moved transfer_from(ssize_t returned) {
  if (returned >= 0) return {.bytes = static_cast<std::size_t>(returned)};
  // The poller reports the socket again after any of these.
  if (errno == EAGAIN || errno == EINTR || errno == ENOBUFS || errno == ENOMEM) return {};
  return {.ended = true, .error = errno};
}

iovec vector_of(ConstBytes bytes) { return {pointer_to(address_of(bytes.data())), bytes.size()}; }

std::optional<IpEndpoint> local_endpoint(int fd) {
  SocketAddress bound{};
  socklen_t size = sizeof bound;
  return ::getsockname(fd, &bound.any, &size) == 0 ? IpEndpoint::from(&bound.any) : std::nullopt;
}

// Loopback has no congestion, and an algorithm that paces its packets, such as BBR, only costs
// time. Reno is always built in and allowed. An accepted socket inherits it.
void skip_pacing_on_loopback(int fd, const IpAddress& address) {
  constexpr std::string_view kPlainest = "reno";
  if (address != IpAddress::loopback()) return;
  ::setsockopt(fd, IPPROTO_TCP, TCP_CONGESTION, kPlainest.data(), kPlainest.size());
}

}  // namespace

Socket::~Socket() {
  // Closing is not enough: a child that is about to exec still holds the socket.
  if (fd() >= 0) poller_->remove(fd());
}

Result<Socket> Socket::open(const SocketPoller& poller, Role role, const IpAddress& family_of) {
  const int family = family_of.is_v4() ? AF_INET : AF_INET6;
  return adopt(poller, role, ::socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
               "socket");
}

Result<Socket> Socket::adopt(const SocketPoller& poller, Role role, int returned,
                             std::string_view call) {
  PLUMB_LET(fd, PrivateDescriptor::from(returned, call));
  PLUMB_TRY(poller.add(fd.get(), role));
  Socket socket(poller, std::move(fd));
  socket.set_option(IPPROTO_TCP, TCP_NODELAY, 1);
  return socket;
}

// The options are refinements: a sandbox that refuses one still carries the data.
void Socket::set_option(int level, int option, int value) const {
  ::setsockopt(fd(), level, option, &value, sizeof value);
}

Result<std::uint16_t> Socket::listen(const IpAddress& address) const {
  const std::string what = "listening on " + address.text();
  skip_pacing_on_loopback(fd(), address);
  const SocketAddress wanted = IpEndpoint{address}.for_socket();
  if (::bind(fd(), &wanted.any, sizeof wanted) != 0 || ::listen(fd(), SOMAXCONN) != 0) {
    return system_failure(what);
  }
  const auto bound = local_endpoint(fd());
  if (!bound) return system_failure(what);
  return bound->port;
}

int Socket::start_connect(const IpEndpoint& endpoint) const {
  skip_pacing_on_loopback(fd(), endpoint.address);
  const SocketAddress address = endpoint.for_socket();
  if (::connect(fd(), &address.any, sizeof address) == 0) return 0;
  return errno == EINPROGRESS || errno == EINTR ? 0 : errno;
}

Moved Socket::send(std::span<const ConstBytes> pieces) const {
  if (pieces.size() == 1) {
    return transfer_from(::send(fd(), pieces[0].data(), pieces[0].size(), MSG_NOSIGNAL));
  }
  std::array<iovec, kSendVectors> vectors;
  msghdr message{};
  message.msg_iov = vectors.data();
  for (const ConstBytes piece : pieces) {
    if (message.msg_iovlen == kSendVectors) break;
    if (!piece.empty()) vectors[message.msg_iovlen++] = vector_of(piece);
  }
  return transfer_from(::sendmsg(fd(), &message, MSG_NOSIGNAL));
}

Moved Socket::receive(Bytes first, Bytes second) const {
  const std::array vectors{vector_of(first), vector_of(second)};
  const ssize_t returned = second.empty() ? ::recv(fd(), first.data(), first.size(), 0)
                                          : ::readv(fd(), vectors.data(), vectors.size());
  return returned == 0 ? Moved{.ended = true} : transfer_from(returned);
}

void Socket::stop_sending() const { ::shutdown(fd(), SHUT_WR); }

bool Socket::is_loopback() const {
  const auto own = local_endpoint(fd());
  return own && own->address == IpAddress::loopback();
}

void Socket::keep_alive(std::chrono::milliseconds timeout) const {
  // The kernel counts in whole seconds, and takes up to 32767 of them.
  const auto seconds = static_cast<int>(std::clamp<std::int64_t>(timeout.count() / 1000, 2, 32767));
  const int idle = std::max(1, seconds / 3);
  const int interval = std::max(1, seconds / 8);
  set_option(IPPROTO_TCP, TCP_KEEPIDLE, idle);
  set_option(IPPROTO_TCP, TCP_KEEPINTVL, interval);
  set_option(IPPROTO_TCP, TCP_KEEPCNT, std::clamp((seconds - idle) / interval, 1, 4));
  set_option(SOL_SOCKET, SO_KEEPALIVE, 1);
}

std::size_t Socket::unacknowledged() const {
  int bytes = 0;
  return ::ioctl(fd(), SIOCOUTQ, &bytes) == 0 ? static_cast<std::size_t>(bytes) : 0;
}

std::chrono::milliseconds Socket::ignored_for() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (::getsockopt(fd(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return {};
  // Both counts restart at an answer. One probe of a full window may go unanswered by design.
  if (info.tcpi_retransmits == 0 && info.tcpi_probes < 2) return {};
  return std::chrono::milliseconds(info.tcpi_last_ack_recv);
}

}  // namespace plumb::core::tcp
