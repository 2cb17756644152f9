#pragma once

#include <cstdint>
#include <list>

#include "window/origin/copy_batches.hpp"
#include "window/origin/session.hpp"

namespace plumb::core {

// The signals to one target that must follow copies. A fabric does not order a message behind an
// RDMA write, so each is held here until its batch is complete. Whichever thread polls the engine
// then sends it, so it needs no call of the program's:
//
//   hold() --> held --its batch settles--> sent, with a wish for an answer --> arrived
//
// Under the engine's lock.
class HeldSignals {
 public:
  HeldSignals(Sessions& sessions, Session& session, CopyBatches& batches, std::uint64_t context)
      : holding_(sessions.holding()), session_(session), batches_(batches), context_(context) {}
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;
  ~HeldSignals() { std::erase(holding_, this); }

  // Behind all the copies so far, and the signals that are held already.
  void hold(const Signal& signal);
  bool holds_any() const { return !held_.empty(); }
  bool holds(std::int64_t counter) const;
  bool has_space() const { return held_.size() < kMostHeld; }

  // Sends those whose copies are complete. Returns whether it did.
  bool advance();
  // After a failure: none of them is sent any more.
  void cancel() { held_.clear(); }

  // How many there have been, and whether that many have arrived. The number wraps, but never to 0.
  std::uint32_t newest() const { return newest_; }
  bool have_arrived(std::uint32_t number);

 private:
  struct Held {
    std::uint32_t number;
    std::uint32_t batch;
    Signal signal;
  };
  struct Sent {
    std::uint32_t number;
    std::uint64_t operation;  // In the session.
  };

  static constexpr std::size_t kMostHeld = 256;

  void forget_arrived();

  std::vector<HeldSignals*>& holding_;
  Session& session_;
  CopyBatches& batches_;
  std::uint64_t context_;
  std::list<Held> held_;
  std::list<Sent> sent_;
  std::uint32_t newest_ = 0;
};

}  // namespace plumb::core
