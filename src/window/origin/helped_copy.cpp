#include "window/origin/helped_copy.hpp"

#include "memory/own_memory.hpp"
#include "window/origin/copier.hpp"

namespace plumb::core {
namespace {

// Keeps both parts as aligned as the whole.
constexpr Alignment kCut = Alignment::exactly<4096>();
// A target that was too busy for an offer, perhaps with copies of its own, likely stays so. And the
// origin pays a second system call for the part that it takes back.
constexpr std::uint8_t kCopiesAloneAfterAMiss = 16;
constexpr int kRankShift = 40;

}  // namespace

bool HelpedCopy::suits(int rank, const Target& target, const Access& access) const {
  return access.bytes >= least_bytes(means_) && access.local().footprint.contiguous &&
         access.target.footprint.contiguous && target.control != nullptr &&
         team_.engine().abilities(team_.peer(rank).copier).copies_at_once &&
         settings()->copy_alignment == Alignment() && !team_.progress().crowded() &&
         !suffers_4k_aliasing(access.direction(), access.as_one_block(target.extent.address));
}

// Returns its token; 0 if the target is not idle. One that leaves an offer unanswered gets no more.
std::uint64_t HelpedCopy::open_offer(Peer& peer, OpenOffer& offer, const EngineLock& lock) {
  if (copies_before_offer_ > 0) {
    --copies_before_offer_;
    return 0;
  }
  const Result<bool> is_open = team_.engine().open_stream(peer);
  if (!is_open.ok() || !*is_open) return 0;
  const Session& session = sessions_.with(peer);
  if (session.awaits_answer()) team_.progress().poll(lock);
  // Only a process with an agent says whether it polls, and only there would an offer disturb one
  // that computes. The ranks of a window are alike in that, as a rule.
  if (session.awaits_answer() || (team_.progress().has_agent(lock) && !peer.is_polling())) return 0;
  // The stream's position tells this rank's offers apart.
  const std::uint64_t token =
      (std::uint64_t{1} + team_.rank()) << kRankShift ^ peer.bytes_submitted();
  return token != 0 && offer.make(token) ? token : 0;
}

// The target is using the program's buffer. Its share follows its speed, so that both end together.
Status HelpedCopy::await_help(int rank, const Answer& answer, EngineLock& lock) {
  team_.progress().poll(lock);
  share_ = static_cast<std::uint8_t>(
      std::clamp<int>(share_ + (answer.arrived ? 1 : -1), kLeastShare, kMostShare));
  const Peer& peer = team_.peer(rank);
  team_.wait_for(rank).despite_failures(lock, [&] { return answer.arrived || !peer.gone.ok(); });
  return answer.arrived ? Status() : team_.failures().require(rank, lock);
}

// In rounds, since the target serves nobody else while it copies.
Status HelpedCopy::run(int rank, const Target& target, const Access& access,
                       const CopyOwnPart& copy, EngineLock& lock) {
  // So that the cut leaves something to offer.
  static_assert(least_bytes(Means::cross_memory) / kShares * kLeastShare >= kCut.bytes());
  const Direction direction = access.direction();
  Peer& peer = team_.peer(rank);
  const std::uint64_t longest_round = (means_ == Means::mapping ? 4 : 2) * kMaxBulkBytes;
  CopyPiece rest = access.as_one_block(target.extent.address);
  const auto cut_off = [&rest](std::uint64_t bytes) {
    const CopyPiece piece{rest.local, rest.remote, bytes};
    rest = {rest.local + bytes, rest.remote + bytes, rest.bytes - bytes};
    return piece;
  };

  while (rest.bytes != 0) {
    const std::uint64_t token =
        rest.bytes >= least_bytes(means_) ? open_offer(peer, target.control->offer, lock) : 0;
    if (token == 0) return copy(rest);
    const std::uint64_t round = std::min(rest.bytes, longest_round);
    const std::uint64_t wanted = std::min<std::uint64_t>(round / kShares * share_, kMaxBulkBytes);
    const CopyPiece own = cut_off(kCut.round_up(round - wanted));
    const CopyPiece offered = cut_off(round - own.bytes);
    // The target's kernel writes there, and no write protection stops a copy that has begun.
    const MemoryClaim claim({offered.local, direction == Direction::get ? offered.bytes : 0},
                            MemoryClaim::Wish::stay);
    const auto answer =
        sessions_.with(peer).ask({.kind = MessageKind::help,
                                  .context = team_.context(),
                                  .offset = offered.remote - target.extent.address,
                                  .argument = offered.bytes},
                                 CopyOffer{direction, address_of(offered.local), token}.encode());
    Status status = copy(own);
    if (!target.control->offer.claim(token)) {
      PLUMB_TRY(await_help(rank, *answer, lock));
    } else if (means_ == Means::cross_memory) {
      copies_before_offer_ = kCopiesAloneAfterAMiss;
    }
    PLUMB_TRY(status);
    // Also if the target failed at it, so that the error is the same with and without help.
    if (answer->argument == 0) PLUMB_TRY(copy(offered));
  }
  return {};
}

}  // namespace plumb::core
