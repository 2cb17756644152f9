#pragma once

#include "team/team.hpp"
#include "window/origin/copier.hpp"
#include "window/origin/session.hpp"
#include "window/origin/target.hpp"

namespace plumb::core {

// The origin's side of long copies that one target helps with: see copy_offer.hpp. For a transport
// that copies at once. Under the engine's lock.
class HelpedCopy {
 public:
  HelpedCopy(const Team& team, int rank, Session& session, const Target& target)
      : team_(team), rank_(rank), session_(session), target_(target) {}

  bool suits(const Access& access) const;
  Status run(const Access& access, Copier& copier, EngineLock& lock);

 private:
  std::uint64_t open_offer(const EngineLock& lock);

  const Team& team_;
  int rank_;
  Session& session_;
  const Target& target_;
  std::uint64_t offers_ = 0;
  int copies_before_offer_ = 0;
};

}  // namespace plumb::core
