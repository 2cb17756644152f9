#include "limits.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstring>
#include <system_error>

#include "base/descriptor.hpp"
#include "buffer.hpp"
#include "timing.hpp"

namespace plumb::bench {
namespace {

using core::Descriptor;

template <class Returned>
Returned succeeded(Returned returned, const char* call) {
  if (returned < 0) throw std::system_error(errno, std::generic_category(), call);
  return returned;
}

sockaddr* generic(sockaddr_in& address) {
  return static_cast<sockaddr*>(static_cast<void*>(&address));
}

// Collective. A connection between the origin and the target, and nothing at other ranks.
Descriptor connect_ranks(const BenchJob& job) {
  Descriptor own(succeeded(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), "socket"));
  const int on = 1;  // An accepted socket inherits it.
  succeeded(::setsockopt(own.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on), "setsockopt");
  sockaddr_in address{};
  address.sin_family = AF_INET;
  address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
  socklen_t length = sizeof address;
  succeeded(::bind(own.get(), generic(address), length), "bind");
  succeeded(::getsockname(own.get(), generic(address), &length), "getsockname");
  if (job.is_target()) succeeded(::listen(own.get(), SOMAXCONN), "listen");
  const sockaddr_in origin = job.from(BenchJob::kOrigin, address);
  sockaddr_in target = job.from(job.target, address);

  if (job.is_origin()) {
    succeeded(::connect(own.get(), generic(target), length), "connect");
    return own;
  }
  while (job.is_target()) {
    Descriptor caller(
        succeeded(::accept4(own.get(), generic(address), &length, SOCK_CLOEXEC), "accept"));
    if (address.sin_port == origin.sin_port && address.sin_addr.s_addr == origin.sin_addr.s_addr) {
      return caller;
    }
  }
  return {};
}

// Polls, because the limit is a socket on which neither end sleeps.
template <class Call>
void transfer(Call call, const Descriptor& stream, std::byte* data, std::int64_t bytes) {
  while (bytes > 0) {
    const ssize_t moved =
        call(stream.get(), data, static_cast<std::size_t>(bytes), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (moved == 0) throw std::runtime_error("the other rank closed its socket");
    if (moved < 0 && (errno == EAGAIN || errno == EINTR)) {
      ::sched_yield();
      continue;
    }
    data += succeeded(moved, "the raw socket");
    bytes -= moved;
  }
}

// The first byte of each message says whether another follows.
double time_round_trips(const Descriptor& stream, std::byte* data, std::int64_t bytes,
                        double budget) {
  const auto round_trip = [&](std::byte more) {
    *data = more;
    transfer(::send, stream, data, bytes);
    transfer(::recv, stream, data, 1);
  };
  const double seconds = median_seconds(budget, [&] { round_trip(std::byte{1}); });
  round_trip(std::byte{0});
  return seconds;
}

void answer_round_trips(const Descriptor& stream, std::byte* data, std::int64_t bytes) {
  do {
    transfer(::recv, stream, data, bytes);
    transfer(::send, stream, data, 1);
  } while (*data != std::byte{0});
}

bool share_a_node(const BenchJob& job) {
  std::array<char, HOST_NAME_MAX + 1> name{};
  succeeded(::gethostname(name.data(), name.size()), "gethostname");
  const auto origins = job.from(BenchJob::kOrigin, name);
  return origins == job.from(job.target, name);
}

}  // namespace

std::map<std::int64_t, Limit> measure_limits(const BenchJob& job,
                                             const std::set<std::int64_t>& sizes, double budget) {
  void* (*volatile copy)(void*, const void*, std::size_t) = std::memcpy;  // Not optimised out.
  const bool local = job.target != BenchJob::kOrigin && share_a_node(job);
  const Descriptor stream = local ? connect_ranks(job) : Descriptor();
  std::map<std::int64_t, Limit> limits;
  for (const std::int64_t bytes : sizes) {
    if (job.is_origin()) {
      Buffer from(bytes);
      Buffer to(bytes);
      limits[bytes].memcpy = median_seconds(
          budget, [&] { copy(to.data(), from.data(), static_cast<std::size_t>(bytes)); });
      if (stream) limits[bytes].socket = time_round_trips(stream, from.data(), bytes, budget);
    } else if (stream) {
      answer_round_trips(stream, Buffer(bytes).data(), bytes);
    }
  }
  return limits;
}

}  // namespace plumb::bench
