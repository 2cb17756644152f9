#pragma once

#include <list>
#include <optional>
#include <vector>

#include "transports/tcp/interfaces.hpp"
#include "transports/tcp/protocol.hpp"
#include "transports/tcp/socket.hpp"

namespace plumb::core::tcp {

// The listening side of the handshake. A connection is a guest until it commits, and a stranger
// until it has shown the secret. Strangers are sent nothing, and only a few are kept.
class Acceptor {
 public:
  static constexpr std::size_t kMaxStrangers = 32;

  // What became of a guest that had shown the secret.
  struct Outcome {
    ProcessId peer;
    std::optional<Socket> committed;  // Empty if it hung up instead.
  };

  Acceptor(const SocketPoller& poller, ProcessId self) : poller_(poller), self_(self) {}

  Status listen_on_loopback();
  Status listen_on(const std::vector<Interface>& interfaces);
  const Listing& listing() const { return listing_; }

  void accept_from(int listener);
  std::optional<Outcome> serve_guest(int fd);

  // The descriptors of `peer`'s guests that were welcomed. Data may follow on any of them.
  std::vector<int> guests_of(ProcessId peer) const;

 private:
  struct Guest {
    Socket socket;
    std::array<std::byte, kHelloBytes> hello{};
    std::size_t received = 0;
    std::optional<ProcessId> peer{};  // Set by the welcome.
  };

  Result<std::uint16_t> add_listener(const IpAddress& address);
  // Returns false if the guest is to be dropped.
  bool greet(Guest& guest) const;
  bool drop_oldest_stranger();
  void turn_away(int listener, const Status& why);
  Status reserve_spare();

  const SocketPoller& poller_;
  ProcessId self_;
  Listing listing_;
  std::vector<Socket> listeners_;
  std::list<Guest> guests_;  // Oldest first.
  Descriptor spare_;         // Given up to accept a connection when there are no descriptors left.
};

}  // namespace plumb::core::tcp
