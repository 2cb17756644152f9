#include "transports/tcp/acceptor.hpp"

#include <fcntl.h>

#include <algorithm>

#include "base/report.hpp"

namespace plumb::core::tcp {
namespace {

// Fewer than Acceptor::kMaxStrangers, so that a flood cannot push out a peer before it is read.
constexpr std::size_t kAcceptsPerPoll = 8;

int accept_one(int listener) {
  return ::accept4(listener, nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC);
}

}  // namespace

Status Acceptor::listen_on_loopback() {
  PLUMB_LET(secret, random_token());
  PLUMB_LET(countersign, random_token());
  PLUMB_TRY(reserve_spare());
  PLUMB_LET(port, add_listener(IpAddress::loopback()));
  listing_ = {secret, countersign, port, {}};
  return {};
}

Status Acceptor::listen_on(const std::vector<Interface>& interfaces) {
  Status failure;
  for (const Interface& interface : interfaces) {
    if (listing_.endpoints.size() == kMaxEndpoints) break;
    // One address may be unusable, such as an IPv6 address that is still tentative.
    if (const auto port = add_listener(interface.subnet.address); port.ok()) {
      listing_.endpoints.push_back({interface.subnet.address, *port});
    } else {
      failure = port.status();
    }
  }
  return listing_.endpoints.empty() ? failure : Status();
}

Result<std::uint16_t> Acceptor::add_listener(const IpAddress& address) {
  PLUMB_LET(socket, Socket::open(poller_, Role::listener, address));
  PLUMB_LET(port, socket.listen(address));
  listeners_.push_back(std::move(socket));
  return port;
}

void Acceptor::accept_from(int listener) {
  for (std::size_t i = 0; i < kAcceptsPerPoll; ++i) {
    const int accepted = accept_one(listener);
    if (accepted < 0) {
      if (errno != EMFILE && errno != ENFILE) return;
      // The kernel reports that before it looks for a connection, so only the first call shows
      // that one is waiting.
      const Status why = system_failure("accepting a TCP connection");
      if (i == 0 && !drop_oldest_stranger()) turn_away(listener, why);
      return;
    }
    auto socket = Socket::adopt(poller_, Role::guest, accepted, "accept4");
    if (!socket.ok()) continue;  // A peer dials again.
    Guest guest{std::move(*socket)};
    if (!greet(guest)) continue;
    guests_.push_back(std::move(guest));
    const auto strangers =
        std::count_if(guests_.begin(), guests_.end(), [](const Guest& it) { return !it.peer; });
    if (static_cast<std::size_t>(strangers) > kMaxStrangers) drop_oldest_stranger();
  }
}

// Left in the queue, the connection would keep this process spinning and its dialler waiting.
void Acceptor::turn_away(int listener, const Status& why) {
  warn_once(why.message());
  spare_ = {};
  spare_ = Descriptor(accept_one(listener));
  spare_ = {};
  // If another thread has taken the number, the next call tries again.
  static_cast<void>(reserve_spare());
}

Status Acceptor::reserve_spare() {
  PLUMB_LET(spare, Descriptor::from(::open("/", O_PATH | O_CLOEXEC), "open"));
  spare_ = std::move(spare);
  return {};
}

bool Acceptor::drop_oldest_stranger() {
  const auto oldest =
      std::find_if(guests_.begin(), guests_.end(), [](const Guest& it) { return !it.peer; });
  if (oldest == guests_.end()) return false;
  guests_.erase(oldest);
  return true;
}

bool Acceptor::greet(Guest& guest) const {
  const Moved read = guest.socket.receive(Bytes(guest.hello).subspan(guest.received));
  guest.received += read.bytes;
  // Judged only when whole, so that the moment of the hang-up tells nothing about the secret.
  if (guest.received < kHelloBytes) return !read.ended;
  const auto hello = decode_hello(guest.hello);
  if (!hello || !same_token(hello->secret, listing_.secret) || hello->to != self_) return false;
  guest.peer = hello->from;
  // A new socket has room for this. If it does not, the peer dials again.
  return guest.socket.send(listing_.countersign).bytes == listing_.countersign.size();
}

std::optional<Acceptor::Outcome> Acceptor::serve_guest(int fd) {
  const auto guest = std::find_if(guests_.begin(), guests_.end(),
                                  [&](const Guest& it) { return it.socket.fd() == fd; });
  if (guest == guests_.end()) return std::nullopt;
  if (!guest->peer) {
    if (!greet(*guest)) guests_.erase(guest);
    return std::nullopt;
  }
  std::array<std::byte, kCommit.size()> word{};
  const Moved read = guest->socket.receive(word);
  if (read.bytes == 0 && !read.ended) return std::nullopt;
  Outcome outcome{*guest->peer, std::nullopt};
  if (word == kCommit) outcome.committed.emplace(std::move(guest->socket));
  guests_.erase(guest);
  return outcome;
}

std::vector<int> Acceptor::guests_of(ProcessId peer) const {
  std::vector<int> found;
  for (const Guest& guest : guests_) {
    if (guest.peer == peer) found.push_back(guest.socket.fd());
  }
  return found;
}

}  // namespace plumb::core::tcp
