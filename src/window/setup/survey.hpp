#pragma once

#include <array>
#include <cstdint>

#include "team/team.hpp"
#include "window/origin/target_table.hpp"
#include "window/setup/proposal.hpp"

namespace plumb::core {

// What all the ranks' proposals come to. One reduction finds it, so no rank sees those of other
// nodes.
struct Survey {
  // Collective. Fails on all ranks if one has failed, or if their flavours or their numbers of
  // signals differ.
  static Result<Survey> take(Team& team, const Result<Proposal>& mine, int signals);

  CommonExtent common;  // Without the address, which is not known yet.
  bool all_noncontiguous = false;
  // The least alignment that a rank requires while it prefers more, if any does.
  std::optional<Alignment> least_fallback;
};

// Of the least value that the ranks have and the least complement: that value, if all have the
// same.
inline std::optional<std::uint64_t> if_unanimous(std::uint64_t least, std::uint64_t complement) {
  return least == ~complement ? std::optional(least) : std::nullopt;
}

}  // namespace plumb::core
