#include "team/team.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/copy.hpp"
#include "kernels/reduce.hpp"
#include "team/consensus.hpp"
#include "team/subteam.hpp"

namespace plumb::core {
namespace {

// Large data goes in slices, so that what waits in messages stays bounded.
constexpr std::size_t kCollectiveSlice = 256 * kKiB;
// Up to this length, passing a block on costs less than a message and a connection of its own.
constexpr std::size_t kLongestRelayedBlock = kKiB;

Status calls_differ() {
  return fail(Code::argument,
              "the ranks differ in arguments that must be the same on all, or are in different "
              "collective calls");
}

Status check_length(int rank, ConstBytes message, std::size_t due) {
  if (message.size() == due) return {};
  return fail(Code::count,
              "rank {} sent {} bytes where {} were due; every rank must make the same collective "
              "calls, with the same sizes",
              rank, message.size(), due);
}

Subteam::Encode encoder_of(const Consensus& consensus) {
  return [&consensus] { return consensus.encode(); };
}

Subteam::Merge merger_of(Consensus& consensus) {
  return [&consensus](int rank, ConstBytes theirs) { return consensus.merge(rank, theirs); };
}

}  // namespace

// SplitMix64's finaliser: contexts derived from a random one are as good as random.
std::uint64_t Team::next_context() {
  std::uint64_t bits = context_ + ++children_ * 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

Subteam Team::among(const RankList& ranks) const { return {progress_, *roster_, context_, ranks}; }

Status Team::reach(Consensus& consensus) {
  const Subteam::Encode encode = encoder_of(consensus);
  const Subteam::Merge merge = merger_of(consensus);
  Subteam domain = among(roster_->domain());
  if (roster_->leaders().size() == 1) return domain.disseminate(encode, merge);
  PLUMB_TRY(domain.reduce(encode, merge));
  if (leads()) PLUMB_TRY(among(roster_->leaders()).disseminate(encode, merge));
  ByteString outcome = encode();
  PLUMB_TRY(domain.broadcast(outcome));
  return merge(roster_->domain()[0], outcome);
}

Status Team::agree_on_least(const Status& mine, std::span<std::uint64_t> values) {
  Consensus consensus(mine, rank_, values);
  PLUMB_TRY(reach(consensus));
  PLUMB_TRY(consensus.failure());
  return consensus.is_mixed() ? calls_differ() : Status();
}

Status Team::agree(const Status& mine, std::uint64_t fingerprint) {
  if (fingerprint == 0) return agree_on_least(mine, {});
  std::array least{fingerprint, ~fingerprint};
  PLUMB_TRY(agree_on_least(mine, least));
  return least[0] == ~least[1] ? Status() : calls_differ();
}

Status Team::agree_among_leaders(const Status& mine) {
  Consensus consensus(mine, rank_, {});
  PLUMB_TRY(among(roster_->leaders()).disseminate(encoder_of(consensus), merger_of(consensus)));
  return consensus.failure();
}

// Each has the partners that these ranks have in an agreement, so it needs no new connection.
Result<std::vector<ByteString>> Team::gather_among(const RankList& ranks, ByteString mine) {
  Subteam subteam = among(ranks);
  return ranks.size() == size() ? subteam.all_gather(std::move(mine))
                                : subteam.all_gather_by_tree(mine);
}

Status Team::reduce(const Subteam::Encode& encode, const Subteam::Merge& merge) {
  const RankList everybody = RankList::first(size());
  return among(everybody).reduce(encode, merge);
}

Status Team::all_gather(ConstBytes mine, Bytes all) {
  const std::size_t step = std::max<std::size_t>(kCollectiveSlice / size(), 64);
  for (std::size_t done = 0; done < mine.size(); done += step) {
    const ConstBytes slice = mine.subspan(done, std::min(step, mine.size() - done));
    PLUMB_LET(slices, gather_among(RankList::first(size()), {slice.begin(), slice.end()}));
    for (int rank = 0; rank < size(); ++rank) {
      if (slices[rank].size() != slice.size()) return mismatched_collective(rank);
      copy_bytes(&all[rank * mine.size() + done], slices[rank].data(), slice.size());
    }
  }
  return {};
}

Status Team::all_to_all(ConstBytes source, Bytes result) {
  const std::size_t each = source.size() / size();
  if (each == 0) return {};
  const RankList everybody = RankList::first(size());
  Subteam ranks = among(everybody);
  if (each <= kLongestRelayedBlock) {
    std::memmove(result.data(), source.data(), source.size());
    return ranks.all_to_all(result);
  }
  // Partners swap the same part of the same block, so the two buffers may be one.
  for (std::int64_t round = 0; round < size(); ++round) {
    const auto partner = static_cast<int>((round + size() - rank_) % size());
    const ConstBytes from = source.subspan(partner * each, each);
    std::byte* const to = &result[partner * each];
    if (partner == rank_) std::memmove(to, from.data(), each);
    for (std::size_t done = 0; partner != rank_ && done < each; done += kCollectiveSlice) {
      const ConstBytes slice = from.subspan(done, std::min(kCollectiveSlice, each - done));
      PLUMB_LET(heard, ranks.swap_with(partner, slice));
      PLUMB_TRY(check_length(partner, heard, slice.size()));
      copy_bytes(to + done, heard.data(), heard.size());
    }
  }
  return {};
}

Status Team::broadcast(Bytes data, int root) {
  const RankList everybody = RankList::first(size());
  for (std::size_t done = 0; done < data.size(); done += kCollectiveSlice) {
    if (done > 0) PLUMB_TRY(barrier());  // Keeps the root from running ahead.
    const Bytes part = data.subspan(done, std::min(kCollectiveSlice, data.size() - done));
    ByteString slice = rank_ == root ? ByteString(part.begin(), part.end()) : ByteString();
    PLUMB_TRY(among(everybody).broadcast(slice, root));
    PLUMB_TRY(check_length(root, slice, part.size()));
    if (rank_ != root) copy_bytes(part.data(), slice.data(), part.size());
  }
  return {};
}

Status Team::reduce_slice(ByteString& slice, Element element, Op op) {
  static_assert(__STDCPP_DEFAULT_NEW_ALIGNMENT__ >= alignof(std::max_align_t),
                "the kernel needs the messages' storage aligned for every element");
  const std::size_t bytes = slice.size();
  const auto encode = [&slice] { return slice; };
  const auto merge = [&](int rank, ConstBytes theirs) -> Status {
    PLUMB_TRY(check_length(rank, theirs, bytes));
    reduce_kernel(element, op)(slice.data(), 0, theirs.data(), 0, bytes / info_of(element).size, 1);
    return {};
  };
  Subteam domain = among(roster_->domain());
  PLUMB_TRY(domain.reduce(encode, merge));
  if (leads()) {
    Subteam leaders = among(roster_->leaders());
    PLUMB_TRY(leaders.reduce(encode, merge));
    PLUMB_TRY(leaders.broadcast(slice));
  }
  PLUMB_TRY(domain.broadcast(slice));
  return check_length(0, slice, bytes);
}

Status Team::all_reduce(void* data, std::size_t count, Element element, Op op) {
  if (!supports(element, op)) {
    return fail(Code::op, "{} is not defined for {}", name_of(op), info_of(element).name);
  }
  const std::size_t total = count * info_of(element).size;
  for (std::size_t done = 0; done < total; done += kCollectiveSlice) {
    std::byte* const mine = static_cast<std::byte*>(data) + done;
    ByteString slice(std::min(kCollectiveSlice, total - done));
    copy_elements(slice.data(), mine, slice.size(), element);
    PLUMB_TRY(reduce_slice(slice, element, op));
    copy_elements(mine, slice.data(), slice.size(), element);
  }
  return {};
}

Result<std::shared_ptr<Team>> Team::split(int color, int key) {
  PLUMB_LET(choices,
            gather_among(RankList::first(size()), WireWriter().put(color).put(key).take()));
  const std::uint64_t context = next_context();
  if (color < 0) return std::shared_ptr<Team>();

  std::vector<std::pair<int, int>> order;  // Key, then old rank.
  for (int rank = 0; rank < size(); ++rank) {
    WireReader choice(choices[rank]);
    if (choice.get<int>() == color) order.emplace_back(choice.get<int>(), rank);
  }
  std::sort(order.begin(), order.end());
  RankList ranks;
  for (const auto& entry : order) ranks.push_back(entry.second);
  const auto roster = std::make_shared<const Roster>(context, *roster_, ranks);
  const EngineLock lock = engine().lock();
  engine().directory().add(roster);
  return std::make_shared<Team>(progress_, roster, context);
}

TransportSet Team::transports_to(int rank) const {
  TransportSet set;
  if (rank == rank_) return set.set(index_of(TransportId::self));
  const Links links = roster_->links(rank);
  for (const auto& transport : {links.messenger(), links.copier()}) {
    if (transport) set.set(index_of(*transport));
  }
  return set;
}

}  // namespace plumb::core
