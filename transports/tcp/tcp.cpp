#include "transports/tcp/tcp.hpp"

#include <algorithm>
#include <unordered_map>

#include "memory/segment.hpp"
#include "transports/tcp/acceptor.hpp"
#include "transports/tcp/dialler.hpp"
#include "transports/tcp/link.hpp"

namespace plumb::core {
namespace tcp {
namespace {

constexpr std::size_t kScratchBytes = 64 * kKiB;
// How long a peer's other connections may stay open and silent after one has ended.
constexpr std::chrono::milliseconds kGrace{500};
// An acknowledgement wakes no one, so finish() has to look for it.
constexpr std::chrono::microseconds kFinishNap{1000};

// Guesses the link that the next bytes will come by. Reading it without asking the poller first
// saves a system call at each end of a round trip.
class Conversation {
 public:
  void heard_on(int fd) { polls_left_ = std::exchange(fd_, fd) == fd ? kPolls : 0; }
  void end() { polls_left_ = 0; }

  // The link that this poll should read, or nothing if it is the poller's turn.
  std::optional<int> next() {
    if (polls_left_ == 0) return std::nullopt;
    --polls_left_;
    return ++turn_ % kPollsPerRound == 0 ? std::nullopt : std::optional(fd_);
  }

 private:
  static constexpr unsigned kPolls = 128;  // Of silence: a few round trips.
  static constexpr unsigned kPollsPerRound = 4;

  int fd_ = -1;
  unsigned polls_left_ = 0;
  unsigned turn_ = 0;
};

// Two processes share one link as a rule. If each commits before it sees the other's commit there
// are two; each side then sends on its first, and reads both.
struct TcpPeer {
  std::vector<int> links;
  SocketLink* sender = nullptr;
  std::unique_ptr<Dialler> dialler;
  Status failure;   // Of its first link to end, or of the dialler.
  Status shortage;  // That ended its last dialler. It can be dialled again.
  Clock::time_point grace_ends;
  bool lost = false;  // The receiver has been told.
};

class TcpStream final : public Stream {
 public:
  explicit TcpStream(const TcpPeer& peer) : peer_(peer) {}

  Result<std::size_t> write(std::span<const ConstBytes> pieces) override {
    if (peer_.sender != nullptr) return peer_.sender->write(pieces);
    if (peer_.lost) return peer_.failure;
    return std::size_t{0};
  }

  Result<bool> is_open() const override {
    if (peer_.sender != nullptr || !peer_.failure.ok()) return true;  // A write has the failure.
    PLUMB_TRY(peer_.shortage);
    return false;
  }

 private:
  const TcpPeer& peer_;
};

class TcpTransport final : public Transport {
 public:
  TcpTransport(const TransportContext& context, SocketPoller poller, Mapping scratch)
      : self_(context.self),
        wanted_interfaces_(context.settings.tcp_interfaces),
        timeout_(context.settings.timeout),
        poller_(std::move(poller)),
        scratch_(std::move(scratch)),
        acceptor_(poller_, self_) {}

  Status start() { return acceptor_.listen_on_loopback(); }

  Abilities abilities() const override { return {.message = true}; }
  Result<ByteString> address(Scope scope) override;
  Status probe(const Contact& peer) override { return listing_of(peer).status(); }
  Result<std::unique_ptr<Stream>> connect(const Contact& contact) override;
  bool poll(Receiver& receiver) override;
  bool finish() override;

  void woke() override { conversation_.end(); }
  Sleep prepare_to_sleep() override {
    return {.fd = poller_.fd(), .limit = finishing_ ? std::optional(kFinishNap) : std::nullopt};
  }

 private:
  static Result<Listing> listing_of(const Contact& peer);

  void on_guest(int fd);
  void on_attempt(int fd);
  void on_link(const SocketPoller::Readiness& event, Receiver& receiver);
  void on_alarm(Receiver& receiver);

  void dial(ProcessId id);
  void stop_dialling(ProcessId id);
  void add_link(ProcessId id, Socket socket);
  bool read_link(int fd, Receiver& receiver);
  void end_link(int fd, const Status& why);
  void mark_failed(ProcessId id, const Status& why);
  void report_losses(Receiver& receiver);
  bool has_drained(ProcessId id, Receiver& receiver);

  ProcessId self_;
  std::vector<std::string> wanted_interfaces_;
  std::chrono::milliseconds timeout_;
  SocketPoller poller_;  // Outlives the sockets below.
  Mapping scratch_;
  Acceptor acceptor_;
  std::vector<Interface> interfaces_;          // Known once the scope is the network.
  std::unordered_map<int, SocketLink> links_;  // By descriptor.
  std::unordered_map<ProcessId, TcpPeer> peers_;
  std::vector<ProcessId> dialling_;  // Peers that have a dialler.
  std::vector<ProcessId> failing_;   // Peers that have failed but are not yet lost.
  Conversation conversation_;
  bool finishing_ = false;
};

Result<ByteString> TcpTransport::address(Scope scope) {
  if (scope == Scope::network && acceptor_.listing().endpoints.empty()) {
    PLUMB_LET(all, list_interfaces());
    PLUMB_LET(chosen, choose_interfaces(all, wanted_interfaces_));
    PLUMB_TRY(acceptor_.listen_on(chosen));
    interfaces_ = std::move(all);
  }
  return encode(acceptor_.listing());
}

// With just the endpoints that this process can use.
Result<Listing> TcpTransport::listing_of(const Contact& peer) {
  PLUMB_LET(listing, decode_listing(peer.entry));
  if (peer.same_node) listing.endpoints.assign(1, {IpAddress::loopback(), listing.loopback_port});
  if (listing.endpoints.empty()) {
    return fail(Code::unreachable,
                "the peer's node has no network address; bring up an interface there");
  }
  return std::move(listing);
}

Result<std::unique_ptr<Stream>> TcpTransport::connect(const Contact& contact) {
  TcpPeer& peer = peers_[contact.process];
  if (peer.links.empty() && !peer.dialler && peer.failure.ok()) {
    PLUMB_LET(listing, listing_of(contact));
    auto dialler = std::make_unique<Dialler>(
        poller_, Hello{listing.secret, self_, contact.process}, listing.countersign,
        dialling_order(listing.endpoints, interfaces_), timeout_);
    dialler->advance();
    if (const Status failure = dialler->failure(); is_shortage(failure)) return failure;
    peer.shortage = {};
    peer.dialler = std::move(dialler);
    dialling_.push_back(contact.process);
    dial(contact.process);
  }
  return std::make_unique<TcpStream>(peer);
}

bool TcpTransport::poll(Receiver& receiver) {
  if (const std::optional<int> fd = conversation_.next()) return read_link(*fd, receiver);
  const auto events = poller_.ready();
  for (const SocketPoller::Readiness& event : events) {
    switch (event.role) {
      case Role::link:
        on_link(event, receiver);
        break;
      case Role::listener:
        acceptor_.accept_from(event.fd);
        break;
      case Role::guest:
        on_guest(event.fd);
        break;
      case Role::attempt:
        on_attempt(event.fd);
        break;
      case Role::alarm:
        on_alarm(receiver);
        break;
    }
  }
  if (events.empty()) return false;
  if (!failing_.empty()) report_losses(receiver);
  return true;
}

void TcpTransport::on_link(const SocketPoller::Readiness& event, Receiver& receiver) {
  const auto link = links_.find(event.fd);
  if (link == links_.end()) return;
  if (event.writable) link->second.has_room();
  if (event.readable) read_link(event.fd, receiver);
}

void TcpTransport::on_guest(int fd) {
  auto outcome = acceptor_.serve_guest(fd);
  if (!outcome) return;
  if (outcome->committed) {
    add_link(outcome->peer, std::move(*outcome->committed));
  } else {
    poller_.alarm_by(Clock::now());  // A dialler may have been giving way to this guest.
  }
}

void TcpTransport::on_attempt(int fd) {
  const auto owner = std::find_if(dialling_.begin(), dialling_.end(),
                                  [&](ProcessId id) { return peers_[id].dialler->owns(fd); });
  if (owner != dialling_.end()) dial(*owner);
}

void TcpTransport::on_alarm(Receiver& receiver) {
  for (const ProcessId id : std::vector(dialling_)) dial(id);

  const Clock::time_point now = Clock::now();
  std::vector<std::pair<int, Status>> cut;
  for (auto& [fd, link] : links_) {
    if (Status health = link.check(now); !health.ok()) cut.emplace_back(fd, std::move(health));
  }
  for (const auto& [fd, why] : cut) {
    while (read_link(fd, receiver)) {
    }
    end_link(fd, why);
  }
}

void TcpTransport::dial(ProcessId id) {
  // If the peer has committed to a connection of its own, that one serves.
  for (const int guest : acceptor_.guests_of(id)) on_guest(guest);
  const std::unique_ptr<Dialler>& dialler = peers_[id].dialler;
  if (!dialler) return;
  dialler->advance();

  // When both dial at once, the larger id gives way. On one connection the acknowledgements ride
  // with the answers, which halves the packets of a round trip.
  const bool is_dialled = !acceptor_.guests_of(id).empty();
  if (dialler->welcomed() && !(is_dialled && self_ > id)) {
    if (auto socket = dialler->commit()) add_link(id, std::move(*socket));
  } else if (const Status failure = dialler->failure(); !failure.ok() && !is_dialled) {
    if (!is_shortage(failure)) return mark_failed(id, failure);
    peers_[id].shortage = failure;
    stop_dialling(id);
  }
}

void TcpTransport::stop_dialling(ProcessId id) {
  peers_[id].dialler.reset();
  std::erase(dialling_, id);
}

void TcpTransport::add_link(ProcessId id, Socket socket) {
  TcpPeer& peer = peers_[id];
  if (peer.lost) return;
  const int fd = socket.fd();
  SocketLink& link = links_.try_emplace(fd, poller_, std::move(socket), id, timeout_).first->second;
  peer.links.push_back(fd);
  stop_dialling(id);
  if (!peer.failure.ok()) {
    link.stop_sending();
  } else if (peer.sender == nullptr) {
    peer.sender = &link;
  }
}

// Returns whether the link had data and is still open.
bool TcpTransport::read_link(int fd, Receiver& receiver) {
  const Result<bool> read = links_.at(fd).read(receiver, {scratch_.data(), kScratchBytes});
  if (!read.ok()) end_link(fd, read.status());
  if (!read.ok() || !*read) return false;
  conversation_.heard_on(fd);
  return true;
}

void TcpTransport::end_link(int fd, const Status& why) {
  const auto link = links_.extract(fd);
  if (link.empty()) return;
  conversation_ = {};
  std::erase(peers_[link.mapped().peer()].links, fd);
  mark_failed(link.mapped().peer(), why);
}

// A stream is never resumed on a new connection: no one knows how much of it arrived.
void TcpTransport::mark_failed(ProcessId id, const Status& why) {
  TcpPeer& peer = peers_[id];
  if (!peer.failure.ok()) return;
  peer.failure = why;
  peer.sender = nullptr;
  stop_dialling(id);
  for (const int fd : peer.links) links_.at(fd).stop_sending();
  peer.grace_ends = Clock::now() + kGrace;
  failing_.push_back(id);
  poller_.alarm_by(Clock::now());  // The caller may be connect(), which has no receiver to tell.
}

void TcpTransport::report_losses(Receiver& receiver) {
  for (const ProcessId id : std::vector(failing_)) {
    TcpPeer& peer = peers_[id];
    if (!has_drained(id, receiver)) {
      poller_.alarm_by(peer.grace_ends);
      continue;
    }
    for (const int fd : std::vector(peer.links)) end_link(fd, peer.failure);
    peer.lost = true;
    std::erase(failing_, id);
    receiver.lost(id, peer.failure);
  }
}

// Whether a failed peer's other connections have given all that they will.
bool TcpTransport::has_drained(ProcessId id, Receiver& receiver) {
  TcpPeer& peer = peers_[id];
  for (const int guest : acceptor_.guests_of(id)) on_guest(guest);
  for (const int fd : std::vector(peer.links)) {
    if (read_link(fd, receiver)) peer.grace_ends = Clock::now() + kGrace;
  }
  const bool all_closed = peer.links.empty() && acceptor_.guests_of(id).empty();
  return all_closed || Clock::now() >= peer.grace_ends;
}

// Closing a socket that has unread input resets it, and discards what it has yet to deliver.
bool TcpTransport::finish() {
  finishing_ = true;
  bool delivered = true;
  for (auto& [fd, link] : links_) {
    link.stop_sending();
    delivered = delivered && link.delivered();
  }
  return delivered;
}

}  // namespace
}  // namespace tcp

Result<std::unique_ptr<Transport>> open_tcp(const TransportContext& context) {
  PLUMB_LET(poller, tcp::SocketPoller::create());
  PLUMB_LET(scratch, Mapping::anonymous(tcp::kScratchBytes, kLineAlignment));
  auto transport =
      std::make_unique<tcp::TcpTransport>(context, std::move(poller), std::move(scratch));
  PLUMB_TRY(transport->start());
  return transport;
}

}  // namespace plumb::core
