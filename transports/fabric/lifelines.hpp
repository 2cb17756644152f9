#pragma once

#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "base/futex.hpp"
#include "transports/transport.hpp"

namespace plumb::core::fabric {

// Tells a dead peer from a slow one, which fabrics cannot: most stay silent about both. A lifeline
// is an idle TCP connection, which the peer's kernel holds for as long as the process exists. Only
// a peer that keeps this process waiting gets one, so a healthy job spends few descriptors on them.
class Lifelines final : private Receiver {
 public:
  using Losses = std::vector<std::pair<ProcessId, Status>>;

  explicit Lifelines(std::unique_ptr<Transport> tcp) : tcp_(std::move(tcp)) {}

  Transport& transport() { return *tcp_; }

  // `peer` is a contact for transport().
  void watch(const Contact& peer);

  // Asks a watched peer whether it is polling, unless a question is still open. True once it has
  // answered many, over more than `time`: if a fabric has not connected by then, it never will.
  bool keeps_answering(ProcessId peer, Clock::duration time);

  // Answers questions, and returns the peers found gone since the last call.
  Losses poll();

 private:
  struct Line {
    std::unique_ptr<Stream> stream;
    bool asked = false;
    unsigned answers = 0;
    Clock::time_point first_answer;
  };

  bool say(ProcessId peer, std::byte word);

  void receive(ProcessId from, ConstBytes bytes) override;
  Bytes landing_zone(ProcessId /*from*/) override { return {}; }
  void landed(ProcessId /*from*/, std::size_t /*bytes*/) override {}
  void lost(ProcessId peer, const Status& why) override { losses_.emplace_back(peer, why); }

  std::unique_ptr<Transport> tcp_;
  std::map<ProcessId, Line> lines_;
  std::vector<ProcessId> askers_;
  Losses losses_;
};

}  // namespace plumb::core::fabric
