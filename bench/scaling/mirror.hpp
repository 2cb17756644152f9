#pragma once

#include <cstdint>

#include "bootstrap/exchange.hpp"
#include "transports/transport.hpp"

// Lets the ranks of one real node stand for a job of many. All its nodes would do the same, so what
// this one sends to the node d places up is what it would get from the node d places down. That
// holds for agreements, fences and shifts, between ranks in the same place on their nodes.

namespace plumb::bench {

// The launcher's exchange among the real ranks, as that of the whole job. The real node is the one
// in the middle, and every other says the same under other names.
class MirrorExchange final : public core::Exchange {
 public:
  MirrorExchange(core::Exchange& real, int nodes) : real_(real), nodes_(nodes) {}

  int rank() const override { return nodes_ / 2 * real_.size() + real_.rank(); }
  int size() const override { return nodes_ * real_.size(); }
  core::Status gather(core::ConstBytes mine, const Wanted& wanted, const Take& take) override;

  std::uint64_t steps() const { return steps_; }
  std::uint64_t bytes_read() const { return bytes_read_; }

 private:
  core::Exchange& real_;
  int nodes_;
  std::uint64_t steps_ = 0;
  std::uint64_t bytes_read_ = 0;
};

// The network of that job, within this process.
std::unique_ptr<core::Transport> mirror_transport(core::ProcessId self, int nodes);

}  // namespace plumb::bench
