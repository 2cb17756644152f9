#include "tests/transports/station.hpp"

#include <dirent.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstring>

#include "base/futex.hpp"
#include "base/report.hpp"
#include "wire/codec.hpp"

namespace plumb::core {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds kHang{30'000};

void require(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

ProcessId fresh_id() {
  ProcessId id{};
  require(::getentropy(&id, sizeof id) == 0, "getentropy failed");
  return id;
}

void doze(std::initializer_list<Station*> stations, milliseconds limit) {
  std::vector<pollfd> watched;
  for (Station* station : stations) {
    const Sleep sleep = station->transport().prepare_to_sleep();
    watched.push_back({sleep.fd, POLLIN, 0});
    if (sleep.limit) limit = std::min(limit, std::chrono::ceil<milliseconds>(*sleep.limit));
  }
  ::poll(watched.data(), watched.size(), static_cast<int>(limit.count()));
  for (Station* station : stations) station->transport().woke();
}

void await_state(pid_t pid, int state) {
  siginfo_t info{};
  while (::waitid(P_PID, static_cast<id_t>(pid), &info, state | WNOWAIT) != 0 && errno == EINTR) {
  }
}

}  // namespace

ByteString pattern(std::size_t size, unsigned seed) {
  ByteString bytes(size);
  std::byte* const out = bytes.data();
  for (std::size_t i = 0; i < size; ++i) {
    out[i] = static_cast<std::byte>(((i + seed) * 0x9e3779b97f4a7c15U) >> 56);
  }
  return bytes;
}

bool becomes_readable(int fd, milliseconds within) {
  pollfd watched{fd, POLLIN, 0};
  return ::poll(&watched, 1, static_cast<int>(within.count())) == 1;
}

std::size_t open_descriptors() {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(::opendir("/proc/self/fd"), ::closedir);
  require(folder != nullptr, "cannot list /proc/self/fd");
  std::size_t count = 0;
  while (::readdir(folder.get()) != nullptr) ++count;
  return count;
}

Station::Station(TransportId id, const StationOptions& options) {
  settings_.timeout = options.timeout;
  settings_.tcp_interfaces = options.interfaces;
  card_.id = fresh_id();
  card_.same_node = options.scope == Scope::node;
  transport_ = must(open_transport(id, {card_.id, settings_}));
  card_.entry = must(transport_->address(options.scope));
}

Stream& Station::stream_to(const Card& peer) {
  Outlet& outlet = outlets_[peer.id];
  if (!outlet.stream) outlet.stream = must(transport_->connect(peer.contact()));
  return *outlet.stream;
}

void Station::send(const Card& peer, ConstBytes bytes) {
  stream_to(peer);
  ByteString& backlog = outlets_[peer.id].backlog;
  backlog.insert(backlog.end(), bytes.begin(), bytes.end());
}

bool Station::all_sent() const {
  return std::all_of(outlets_.begin(), outlets_.end(),
                     [](const auto& outlet) { return outlet.second.backlog.empty(); });
}

bool Station::step() {
  bool busy = transport_->poll(*this);
  for (auto& [peer, outlet] : outlets_) {
    if (outlet.backlog.empty() || losses.contains(peer)) continue;
    const ConstBytes rest = ConstBytes(outlet.backlog).subspan(outlet.sent);
    const std::size_t taken = must(outlet.stream->write({&rest, 1}));
    busy = busy || taken > 0;
    outlet.sent += taken;
    if (taken < rest.size()) continue;
    outlet.backlog.clear();
    outlet.sent = 0;
  }
  return busy;
}

void Station::finish() {
  require(run_until({this}, [&] { return all_sent() && transport_->finish(); }), "cannot finish");
}

bool Station::sees_end_of(const Card& peer) {
  return losses.contains(peer.id) ||
         transport_->liveness(peer.contact()) != Transport::Liveness::running;
}

void Station::receive(ProcessId from, ConstBytes bytes) {
  deliveries.push_back(bytes);
  require(!losses.contains(from), "data came after lost()");
  const std::size_t for_zone = std::min(zone.size(), bytes.size());
  if (for_zone > 0) std::memcpy(zone.data(), bytes.data(), for_zone);
  zone = zone.subspan(for_zone);
  received[from].insert(received[from].end(), bytes.begin() + for_zone, bytes.end());
}

void Station::landed(ProcessId /*from*/, std::size_t bytes) {
  require(bytes <= zone.size(), "more landed than the zone holds");
  zone = zone.subspan(bytes);
  landed_bytes += bytes;
}

void Station::lost(ProcessId peer, const Status& why) {
  require(losses.emplace(peer, why).second, "lost() came twice");
}

bool run_until(std::initializer_list<Station*> stations, const std::function<bool()>& done) {
  const Clock::time_point deadline = Clock::now() + kHang;
  while (!done()) {
    if (Clock::now() > deadline) return false;
    bool busy = false;
    for (Station* station : stations) busy = station->step() || busy;
    if (!busy) doze(stations, milliseconds(5));
  }
  return true;
}

void run_for(std::initializer_list<Station*> stations, milliseconds time) {
  const Clock::time_point end = Clock::now() + time;
  require(run_until(stations, [&] { return Clock::now() >= end; }), "the time is too long");
}

Remote::Remote(TransportId id, const Body& body, const StationOptions& options,
               const std::function<void()>& prepare) {
  std::array<int, 2> ends{};
  require(::socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0, "socketpair");
  channel_ = Descriptor(ends[0]);
  Descriptor far_end(ends[1]);
  pid_ = ::fork();
  require(pid_ >= 0, "fork failed");
  if (pid_ == 0) {
    ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    try {
      if (prepare) prepare();
      Station own(id, options);
      const ByteString card = WireWriter().put(own.id()).put_raw(own.card().entry).take();
      char go = 0;
      require(::write(far_end.get(), card.data(), card.size()) > 0, "the parent has gone");
      require(::read(far_end.get(), &go, 1) == 1, "the parent has gone");
      body(own);
    } catch (const std::exception& error) {
      report_line(error.what());
      ::_exit(1);
    }
    ::_exit(0);
  }
  far_end = {};
  ByteString card(kKiB);
  const ssize_t size = ::read(channel_.get(), card.data(), card.size());
  require(size > 0, "the child did not start");
  WireReader reader(ConstBytes(card).first(static_cast<std::size_t>(size)));
  card_.id = reader.get<ProcessId>();
  card_.entry.assign(reader.rest().begin(), reader.rest().end());
  card_.same_node = options.scope == Scope::node;
}

Remote::~Remote() {
  if (pid_ < 0) return;
  kill();
  wait();
}

void Remote::start() { require(::write(channel_.get(), "!", 1) == 1, "the child has gone"); }

void Remote::stop() const {
  ::kill(pid_, SIGSTOP);
  await_state(pid_, WSTOPPED);
}

void Remote::resume() const { ::kill(pid_, SIGCONT); }

void Remote::kill() const {
  ::kill(pid_, SIGKILL);
  await_state(pid_, WEXITED);
}

int Remote::wait() {
  int status = 0;
  while (::waitpid(pid_, &status, 0) < 0 && errno == EINTR) {
  }
  pid_ = -1;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

Remote::Body echo_to(const Card& peer) {
  return [peer](Station& own) {
    while (true) {
      const ByteString bytes = std::exchange(own.received[peer.id], {});
      if (!bytes.empty()) own.send(peer, bytes);
      // No limit on the sleep but the transport's, so that a lost wake-up is a hang.
      if (!own.step()) doze({&own}, 2 * kHang);
    }
  };
}

}  // namespace plumb::core
