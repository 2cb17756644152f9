#include "transports/tcp/dialler.hpp"

#include <algorithm>
#include <system_error>

namespace plumb::core::tcp {
namespace {

// The head start that an endpoint has over the next one.
constexpr std::chrono::milliseconds kStagger{50};

// A listener that is crowded or out of descriptors hangs up on a peer too, so it is tried again.
constexpr int kMaxHangUps = 8;
constexpr std::chrono::milliseconds kRedialPause{20};

}  // namespace

Dialler::Dialler(SocketPoller& poller, const Hello& hello, const Token& countersign,
                 const std::vector<IpEndpoint>& endpoints, std::chrono::milliseconds timeout)
    : poller_(poller), hello_(encode(hello)), countersign_(countersign), timeout_(timeout) {
  attempts_.reserve(endpoints.size());
  Clock::time_point due = Clock::now();
  for (const IpEndpoint& endpoint : endpoints) {
    attempts_.push_back({.endpoint = endpoint, .due = due});
    due += kStagger;
  }
}

void Dialler::advance() {
  bool earlier_failed = true;
  for (Dial& attempt : attempts_) {
    const bool is_next = earlier_failed && attempt.hang_ups == 0;
    if (attempt.stage == DialStage::waiting && (is_next || Clock::now() >= attempt.due))
      start(attempt);
    if (attempt.stage == DialStage::connecting) send_hello(attempt);
    if (attempt.stage == DialStage::greeting || attempt.stage == DialStage::welcomed)
      read_welcome(attempt);
    if (attempt.stage == DialStage::welcomed) return;
    if (attempt.stage == DialStage::waiting || attempt.stage == DialStage::connecting) {
      poller_.alarm_by(attempt.due);
    }
    earlier_failed = earlier_failed && attempt.stage == DialStage::failed;
  }
}

void Dialler::start(Dial& attempt) {
  auto socket = Socket::open(poller_, Role::attempt, attempt.endpoint.address);
  if (!socket.ok()) return give_up(attempt, socket.status());
  attempt.stage = DialStage::connecting;
  attempt.due = Clock::now() + timeout_;
  attempt.done = 0;
  attempt.socket.emplace(std::move(*socket));
  attempt.socket->watch(Role::attempt, /*await_room=*/true);
  if (attempt.endpoint.address != IpAddress::loopback()) attempt.socket->keep_alive(timeout_);
  if (const int error = attempt.socket->start_connect(attempt.endpoint)) {
    interrupted(attempt, error);
  }
}

void Dialler::send_hello(Dial& attempt) {
  const Moved sent = attempt.socket->send(ConstBytes(hello_).subspan(attempt.done));
  if (sent.ended) return interrupted(attempt, sent.error);
  attempt.done += sent.bytes;
  if (attempt.done == hello_.size()) {
    attempt.stage = DialStage::greeting;
    attempt.done = 0;
    attempt.socket->watch(Role::attempt);
  } else if (sent.bytes == 0 && Clock::now() >= attempt.due) {
    interrupted(attempt, ETIMEDOUT);
  }
}

void Dialler::read_welcome(Dial& attempt) {
  // After the welcome, the listener sends nothing until the commit; but it may end.
  std::array<std::byte, 1> excess{};
  const bool whole = attempt.stage == DialStage::welcomed;
  const Moved read =
      attempt.socket->receive(whole ? Bytes(excess) : Bytes(attempt.welcome).subspan(attempt.done));
  if (read.ended) return interrupted(attempt, read.error);
  attempt.done += read.bytes;
  if (attempt.done < attempt.welcome.size()) return;
  if (attempt.done == attempt.welcome.size() && same_token(attempt.welcome, countersign_)) {
    attempt.stage = DialStage::welcomed;
  } else {
    give_up(attempt, fail(Code::unreachable, "another program listens there"));
  }
}

void Dialler::interrupted(Dial& attempt, int error) {
  if (error != 0 && error != ECONNRESET && error != EPIPE) {
    const Code code = error == ECONNREFUSED ? Code::peer_failed : Code::unreachable;
    return give_up(attempt, {code, std::generic_category().message(error)});
  }
  if (++attempt.hang_ups == kMaxHangUps) {
    return give_up(attempt, fail(Code::limit,
                                 "the listener hangs up, so it is another program or has run out "
                                 "of descriptors; raise `ulimit -n` there"));
  }
  attempt.socket.reset();
  attempt.stage = DialStage::waiting;
  attempt.due = Clock::now() + kRedialPause * attempt.hang_ups;
  poller_.alarm_by(attempt.due);
}

void Dialler::give_up(Dial& attempt, Status why) {
  attempt.socket.reset();
  attempt.stage = DialStage::failed;
  attempt.failure = std::move(why);
}

bool Dialler::owns(int fd) const {
  return std::any_of(attempts_.begin(), attempts_.end(),
                     [&](const Dial& it) { return it.socket && it.socket->fd() == fd; });
}

bool Dialler::welcomed() const {
  return std::any_of(attempts_.begin(), attempts_.end(),
                     [](const Dial& it) { return it.stage == DialStage::welcomed; });
}

std::optional<Socket> Dialler::commit() {
  Dial& winner = *std::find_if(attempts_.begin(), attempts_.end(),
                               [](const Dial& it) { return it.stage == DialStage::welcomed; });
  if (winner.socket->send(kCommit).bytes == kCommit.size()) {
    return std::exchange(winner.socket, std::nullopt);
  }
  interrupted(winner, 0);
  // The other attempts may have been passed over for this one.
  poller_.alarm_by(Clock::now());
  return std::nullopt;
}

Status Dialler::failure() const {
  std::string reasons;
  Code code = Code::unreachable;
  for (const Dial& attempt : attempts_) {
    if (attempt.stage != DialStage::failed) return {};
    if (code == Code::unreachable) code = attempt.failure.code();
    reasons += fmt::format("{}{}: {}", reasons.empty() ? "" : "; ", attempt.endpoint.text(),
                           attempt.failure.message());
  }
  std::string_view advice;
  if (attempts_.front().endpoint.address == IpAddress::loopback()) {
    advice = code == Code::peer_failed ? "; its process has ended" : "";
  } else if (code == Code::peer_failed || code == Code::unreachable) {
    advice =
        "; if its process still runs, name a network that joins the nodes in "
        "PLUMB_TCP_INTERFACES, or open the firewall";
  }
  return fail(code, "cannot connect to it over TCP ({}){}", reasons, advice);
}

}  // namespace plumb::core::tcp
