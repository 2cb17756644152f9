// The origin's side of a long copy that the target helps with. See copy_offer.hpp.

#include "window/copier.hpp"
#include "window/window_state.hpp"

namespace plumb::core {
namespace {

// Below this, a second system call and a round trip cost more than half the copy.
constexpr std::uint64_t kLeastHelpedBytes = 64 * kKiB;
// Keeps both parts as aligned as the whole.
constexpr Alignment kCut = Alignment::exactly<4096>();
// A target that was too busy for an offer, perhaps with copies of its own, likely stays so.
constexpr int kCopiesAloneAfterAMiss = 16;
constexpr int kRankShift = 40;

}  // namespace

bool Window::may_be_helped(int rank, const Access& access) const {
  const Target& target = targets_[rank];
  return access.bytes >= kLeastHelpedBytes && access.local().footprint.contiguous &&
         access.target.footprint.contiguous && target.control != nullptr &&
         state_->team.peer(rank).copier == TransportId::cma &&
         settings()->copy_alignment == Alignment() && !state_->progress.crowded() &&
         !suffers_4k_aliasing(access.direction(), access.as_one_block(target.address));
}

// Returns its token; 0 if the target is not idle. One that leaves an offer unanswered gets no more.
std::uint64_t Window::open_offer(int rank, const Lock& lock) {
  if (state_->copies_before_offer > 0) {
    --state_->copies_before_offer;
    return 0;
  }
  const Session& session = state_->session(rank);
  if (session.awaits_answer()) state_->progress.poll(lock);
  if (session.awaits_answer() || !state_->team.peer(rank).is_polling()) return 0;
  const std::uint64_t token = (std::uint64_t{1} + rank_) << kRankShift ^ ++state_->offers;
  return targets_[rank].control->offer.make(token) ? token : 0;
}

// In rounds, since the target serves nobody else while it copies.
Status Window::copy_with_help(int rank, const Access& access, Copier& copier, Lock& lock) {
  const Direction direction = access.direction();
  const Target& target = targets_[rank];
  CopyPiece rest = access.as_one_block(target.address);
  const auto cut_off = [&rest](std::uint64_t bytes) {
    const CopyPiece piece{rest.local, rest.remote, bytes};
    rest = {rest.local + bytes, rest.remote + bytes, rest.bytes - bytes};
    return piece;
  };

  while (rest.bytes != 0) {
    const std::uint64_t token = rest.bytes >= kLeastHelpedBytes ? open_offer(rank, lock) : 0;
    if (token == 0) return copier.run(direction, rest);
    const std::uint64_t round = std::min(rest.bytes, 2 * kMaxBulkBytes);
    const CopyPiece own = cut_off(kCut.round_up(round / 2));
    const CopyPiece offered = cut_off(round - own.bytes);
    const auto answer =
        state_->session(rank).ask({.kind = MessageKind::help,
                                   .context = context_,
                                   .offset = offered.remote - target.address,
                                   .argument = offered.bytes},
                                  CopyOffer{direction, address_of(offered.local), token}.encode());
    Status status = copier.run(direction, own);
    if (target.control->offer.claim(token)) {
      state_->copies_before_offer = kCopiesAloneAfterAMiss;
    } else {
      status.keep_first(state_->wait_for(rank).until(lock, [&] { return answer->arrived; }));
    }
    PLUMB_TRY(status);
    // Also if the target failed at it, so that the error is the same with and without help.
    if (answer->argument == 0) PLUMB_TRY(copier.run(direction, offered));
  }
  return {};
}

}  // namespace plumb::core
