#pragma once

#include <functional>

#include "team/team.hpp"
#include "window/access/access.hpp"
#include "window/origin/session.hpp"
#include "window/origin/target.hpp"

namespace plumb::core {

// The origin's side of long copies that their target helps with: see copy_offer.hpp. Under the
// engine's lock.
class HelpedCopy {
 public:
  // How the origin copies its own part. The target always copies across memory.
  enum class Means : bool { cross_memory, mapping };
  // It may release the lock.
  using CopyOwnPart = std::function<Status(const CopyPiece&)>;

  // Below these, a system call and a round trip cost more than the target's part saves.
  static constexpr std::uint64_t least_bytes(Means means) {
    return means == Means::mapping ? 512 * kKiB : 64 * kKiB;
  }

  HelpedCopy(const Team& team, Sessions& sessions, Means means)
      : team_(team),
        sessions_(sessions),
        means_(means),
        share_(means == Means::mapping ? kMostShare / 2 : kMostShare) {}

  bool suits(int rank, const Target& target, const Access& access) const;
  Status run(int rank, const Target& target, const Access& access, const CopyOwnPart& copy,
             EngineLock& lock);

 private:
  // The target's share is counted in these parts of a round.
  static constexpr std::uint8_t kShares = 64;
  static constexpr std::uint8_t kLeastShare = 8;
  static constexpr std::uint8_t kMostShare = kShares / 2;

  std::uint64_t open_offer(Peer& peer, OpenOffer& offer, const EngineLock& lock);
  Status await_help(int rank, const Answer& answer, EngineLock& lock);

  const Team& team_;
  Sessions& sessions_;
  Means means_;
  std::uint8_t share_;
  std::uint8_t copies_before_offer_ = 0;
};

}  // namespace plumb::core
