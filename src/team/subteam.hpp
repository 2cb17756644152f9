#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/wait.hpp"

namespace plumb::core {

// Some ranks of a team, this one among them, and the patterns of messages that collective calls
// are made of. Each pattern takes O(log ranks) rounds. A view, for the length of one call.
class Subteam {
 public:
  // What this rank has so far, and how it takes in what `rank` has.
  using Encode = std::function<ByteString()>;
  using Merge = std::function<Status(int rank, ConstBytes theirs)>;

  Subteam(Progress& progress, const Roster& roster, std::uint64_t context, const RankList& ranks)
      : progress_(progress),
        roster_(roster),
        context_(context),
        ranks_(ranks),
        place_(ranks.place_of(roster.rank()).value_or(0)) {}

  // Every rank hears of every other, and of some twice.
  Status disseminate(const Encode& encode, const Merge& merge);
  // The first rank hears of every other once, in their order.
  Status reduce(const Encode& encode, const Merge& merge);
  // `root` is a place in the list.
  Status broadcast(ByteString& bytes, int root = 0);

  // Every rank's bytes, of any lengths. The first talks to the partners of disseminate(), and the
  // second to those of reduce().
  Result<std::vector<ByteString>> all_gather(ByteString mine);
  Result<std::vector<ByteString>> all_gather_by_tree(ConstBytes mine);

  // `blocks` has one for each rank, all of one length, and receives those that the ranks have for
  // this one. Each block passes through other ranks, so this is for short ones.
  Status all_to_all(Bytes blocks);
  // Sends to the rank at that place, and returns what it sends in its own call.
  Result<ByteString> swap_with(int place, ConstBytes bytes);

 private:
  int size() const { return ranks_.size(); }
  int rank_at(std::int64_t distance) const;

  Status send(int to, ConstBytes bytes);
  Result<ByteString> receive(int from);
  Result<ByteString> shift(std::int64_t distance, ConstBytes bytes);

  Progress& progress_;
  const Roster& roster_;
  std::uint64_t context_;
  const RankList& ranks_;
  int place_;
};

// The refusal of a message that the rank cannot have sent in this collective call.
Status mismatched_collective(int rank);

}  // namespace plumb::core
