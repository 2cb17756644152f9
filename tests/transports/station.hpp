#pragma once

#include <sys/types.h>

#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <stdexcept>

#include "base/descriptor.hpp"
#include "transports/transport.hpp"

// One transport with no core above it, in this process or in a child.

namespace plumb::core {

// The value of a step that a test cannot go on without.
template <class T>
T must(Result<T> result) {
  if (!result.ok()) throw std::runtime_error(std::string(result.status().message()));
  return std::move(*result);
}

// Bytes in which a shift, a gap or a repeat shows.
ByteString pattern(std::size_t size, unsigned seed = 0);
bool becomes_readable(int fd, std::chrono::milliseconds within);
std::size_t open_descriptors();

// What a peer needs to reach a station.
struct Card {
  ProcessId id{};
  ByteString entry;
  bool same_node = true;

  Contact contact() const { return {id, same_node, entry}; }
};

struct StationOptions {
  Scope scope = Scope::node;
  std::chrono::milliseconds timeout{10'000};
  std::vector<std::string> interfaces{};
};

class Station final : public Receiver {
 public:
  explicit Station(TransportId id, const StationOptions& options = {});

  const Card& card() const { return card_; }
  ProcessId id() const { return card_.id; }
  Transport& transport() { return *transport_; }
  Stream& stream_to(const Card& peer);

  // Keeps what the stream refuses, as the core does, for step() to offer again.
  void send(const Card& peer, ConstBytes bytes);
  bool all_sent() const;
  bool step();
  // Sends the rest, and ends in good order.
  void finish();

  // Whether the transport has found the peer gone, in either of its two ways.
  bool sees_end_of(const Card& peer);

  std::map<ProcessId, ByteString> received;
  std::map<ProcessId, Status> losses;
  std::vector<ConstBytes> deliveries;  // Of receive(). Only their addresses and sizes last.
  Bytes zone;                          // Offered as the landing zone, and filled either way.
  std::size_t landed_bytes = 0;

 private:
  void receive(ProcessId from, ConstBytes bytes) override;
  Bytes landing_zone(ProcessId /*from*/) override { return zone; }
  void landed(ProcessId from, std::size_t bytes) override;
  void lost(ProcessId peer, const Status& why) override;

  struct Outlet {
    std::unique_ptr<Stream> stream;
    ByteString backlog;
    std::size_t sent = 0;
  };

  Settings settings_;
  std::unique_ptr<Transport> transport_;
  Card card_;
  std::map<ProcessId, Outlet> outlets_;
};

// Steps the stations until `done`, sleeping as their transports allow. False if that takes so long
// that it must be a hang.
[[nodiscard]] bool run_until(std::initializer_list<Station*> stations,
                             const std::function<bool()>& done);
void run_for(std::initializer_list<Station*> stations, std::chrono::milliseconds time);

// A child process with a station of its own. It is killed when this object ends.
class Remote {
 public:
  using Body = std::function<void(Station& own)>;

  // The child calls `prepare`, opens its station, runs `body` and exits, with 1 if that threw.
  Remote(TransportId id, const Body& body, const StationOptions& options = {},
         const std::function<void()>& prepare = {});
  Remote(const Remote&) = delete;
  Remote& operator=(const Remote&) = delete;
  ~Remote();

  const Card& card() const { return card_; }

  // `body` starts only now, so that the parent can probe the child first.
  void start();
  void stop() const;
  void resume() const;
  // Leaves a zombie.
  void kill() const;
  // Returns the exit status.
  int wait();

 private:
  pid_t pid_ = -1;
  Descriptor channel_;
  Card card_;
};

// A body that returns all it receives from `peer`, for ever.
Remote::Body echo_to(const Card& peer);

}  // namespace plumb::core
