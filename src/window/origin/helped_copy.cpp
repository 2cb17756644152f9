#include "window/origin/helped_copy.hpp"

#include "memory/own_memory.hpp"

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

bool HelpedCopy::suits(const Access& access) const {
  return access.bytes >= kLeastHelpedBytes && access.local().footprint.contiguous &&
         access.target.footprint.contiguous && target_.control != nullptr &&
         settings()->copy_alignment == Alignment() && !team_.progress().crowded() &&
         !suffers_4k_aliasing(access.direction(), access.as_one_block(target_.extent.address));
}

// Returns its token; 0 if the target is not idle. One that leaves an offer unanswered gets no more.
std::uint64_t HelpedCopy::open_offer(const EngineLock& lock) {
  if (copies_before_offer_ > 0) {
    --copies_before_offer_;
    return 0;
  }
  if (session_.awaits_answer()) team_.progress().poll(lock);
  if (session_.awaits_answer() || !team_.peer(rank_).is_polling()) return 0;
  const std::uint64_t token = (std::uint64_t{1} + team_.rank()) << kRankShift ^ ++offers_;
  return target_.control->offer.make(token) ? token : 0;
}

// In rounds, since the target serves nobody else while it copies.
Status HelpedCopy::run(const Access& access, Copier& copier, EngineLock& lock) {
  const Direction direction = access.direction();
  const Peer& peer = team_.peer(rank_);
  CopyPiece rest = access.as_one_block(target_.extent.address);
  const auto cut_off = [&rest](std::uint64_t bytes) {
    const CopyPiece piece{rest.local, rest.remote, bytes};
    rest = {rest.local + bytes, rest.remote + bytes, rest.bytes - bytes};
    return piece;
  };

  while (rest.bytes != 0) {
    const std::uint64_t token = rest.bytes >= kLeastHelpedBytes ? open_offer(lock) : 0;
    if (token == 0) return copier.run(direction, rest);
    const std::uint64_t round = std::min(rest.bytes, 2 * kMaxBulkBytes);
    const CopyPiece own = cut_off(kCut.round_up(round / 2));
    const CopyPiece offered = cut_off(round - own.bytes);
    // The target's kernel writes there, and no write protection stops a copy that has begun.
    const MemoryClaim claim({offered.local, direction == Direction::get ? offered.bytes : 0},
                            MemoryClaim::Wish::stay);
    const auto answer =
        session_.ask({.kind = MessageKind::help,
                      .context = team_.context(),
                      .offset = offered.remote - target_.extent.address,
                      .argument = offered.bytes},
                     CopyOffer{direction, address_of(offered.local), token}.encode());
    Status status = copier.run(direction, own);
    if (target_.control->offer.claim(token)) {
      copies_before_offer_ = kCopiesAloneAfterAMiss;
    } else {
      // The target is using the program's buffer.
      team_.wait_for(rank_).despite_failures(lock,
                                             [&] { return answer->arrived || !peer.gone.ok(); });
      if (!answer->arrived) return team_.failures().require(rank_, lock);
    }
    PLUMB_TRY(status);
    // Also if the target failed at it, so that the error is the same with and without help.
    if (answer->argument == 0) PLUMB_TRY(copier.run(direction, offered));
  }
  return {};
}

}  // namespace plumb::core
