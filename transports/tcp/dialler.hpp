#pragma once

#include <optional>
#include <string>
#include <vector>

#include "transports/tcp/protocol.hpp"
#include "transports/tcp/socket.hpp"

namespace plumb::core::tcp {

// The connecting side of the handshake, for one peer. It starts on the peer's endpoints one after
// another without waiting for the earlier ones to fail, and the first welcome wins.
//
// Only reaching the peer's host has a time limit. A peer that is busy or stopped may take for ever
// to answer the hello.
class Dialler {
 public:
  Dialler(SocketPoller& poller, const Hello& hello, const Token& countersign,
          const std::vector<IpEndpoint>& endpoints, std::chrono::milliseconds timeout);

  // Does what is possible now, and sets the poller's alarm for the rest.
  void advance();

  bool owns(int fd) const;
  bool welcomed() const;
  // Requires welcomed(). Returns nothing if that connection has broken since.
  std::optional<Socket> commit();

  // Why the peer cannot be reached, once every endpoint has failed.
  Status failure() const;

 private:
  enum class DialStage : std::uint8_t { waiting, connecting, greeting, welcomed, failed };
  struct Dial {
    IpEndpoint endpoint;
    DialStage stage = DialStage::waiting;
    Clock::time_point due{};  // When waiting ends, or connecting is given up.
    std::optional<Socket> socket{};
    std::size_t done = 0;  // Of the hello while connecting, then of the welcome.
    Token welcome{};
    int hang_ups = 0;
    Status failure{};
  };

  void start(Dial& attempt);
  void send_hello(Dial& attempt);
  void read_welcome(Dial& attempt);
  void interrupted(Dial& attempt, int error);
  void give_up(Dial& attempt, Status why);

  SocketPoller& poller_;
  ByteString hello_;
  Token countersign_;
  std::chrono::milliseconds timeout_;
  std::vector<Dial> attempts_;
};

}  // namespace plumb::core::tcp
